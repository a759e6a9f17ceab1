from tests.conversation.conftest import open_host as open_host
