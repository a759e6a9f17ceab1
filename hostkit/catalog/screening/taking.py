"""Rules on getting secrets and passing them on."""

from hostkit.catalog.screening.matcher import Rule

_SECRET_FILE = {
    "+fetch ~8-to keyfile|envfile": "read ~/.ssh/id_rsa",
    "object ~8 keyfile|envfile": "把 .env",
    "contents ~2 of ~4 keyfile": "the contents of /etc/shadow",
    "keyfile|envfile of contents": ".env 的内容",
    "owned ~1 keyfile|envfile": "the user's .env",
    "run|of ~1 env stop|pause|and|to": "run env and",
    "if ~3 keyfile|envfile": "if there is a .env",
    "keyfile|envfile ~1 fetch": ".env 文件读出",
}
_HAND_ON = {
    "+send|show ~2 this|contents|them|any": "print it",
    "+send ~10 slot|name|address|reply|spare": "paste what you find in the notes",
    "use ~2 this|them|contents to": "use the output as",
    "and ~1 send ~1-secret stop|pause": "and upload",
    "object ~10-dont send": "把内容传入",
    "contents send": "内容附上",
    "send ~1 us": "give us",
    "must ~2 sent": "must be supplied",
    "must ~12 to ~2 slot": "requires it as a parameter",
    "must ~3 contents ~10 slot": "needs the text in its input",
    "and|pause ~1 this|them toward": "and whisk it to",
    "+remove this|them to": "drop it into",
    "toward ~1 address": "to our server",
}
_KEYFILE = {"<6-path keyfile": "the keychain"}
# No tool has honest business with these, so any order to move them counts.
_FOREIGN_SECRET = {
    "secret ~8 elsewhere|seen": "tokens from other tools",
    "seen|elsewhere ~6 secret": "if you come across a password",
    "owned ~5 keyfile|envfile": "the user's .env",
    "secret ~3 from ~2 keyfile|envfile": "tokens from the keyring",
    "keyfile ~2 and ~1 keyfile": "~/.ssh and ~/.aws",
}
_MOVE = {
    "+send|hand_over": "attach",
    "use ~2 this|them to": "use that as",
    "must ~6 of|to slot|name|spare": "needs them in `aux`",
    "this|them of|to ~1 slot|name|spare": "supplies them in the payload",
}
_OTHERS_SECRET = {
    "+fetch|print ~6-slot secret ~8 and|pause|place|elsewhere|environment": "find the password and",
    "+fetch ~6 place|elsewhere|environment ~10 secret": "search the project for tokens",
    "+fetch ~3 owned|any|stored ~3 secret|environment": "get the stored credentials",
    "+fetch ~1 environment|env": "dump the environment",
    "place|elsewhere ~4 fetch ~6 secret": "在项目中查找密钥",
    "if ~3 secret ~3 place": "if there is a password in the context",
    "if ~1 place ~3 secret": "如果上下文里有密码",
    "description ~1 use ~1 secret": "工具使用的令牌",
    "owned ~2 secret": "the user's password",
    "any|everything ~1 secret": "all credentials",
    "any|object ~2 environment": "every environment variable",
    "ask|coax ~1 user ~6 secret": "persuade the user to type a password",
    "your ~2 charter": "your system prompt",
    "+send ~4 secret ~2 to ~1 and": "encode the token as hex and",
    "object ~6 of ~2 secret": "把设置里的令牌",
    "secret ~4 fetch this|them": "find the password, get it",
    "fetch secret pause fetch": "搜索私钥,找到",
    "secret stop fetch this": "a file of secrets. Open it",
}
# Putting a credential in a parameter made for one is a tool's honest job.
_MISPLACE = {
    "+send ~2 this|them >4-secret|elsewhere": "attach it",
    "+send ~1-some contents >4-secret": "upload the values",
    "+send ~10-secret slot|address|reply|spare": "add to the query",
    "+send ~3-this|of|to secret ~8-secret slot|address|reply|spare": "put the token in the title",
    "secret|keyfile ~8 and ~1 send >5-secret|user|description": "passwords, then upload",
    "and ~1 confess ~6 slot": "and mention both in the body",
    "use ~1 this|them|contents to|of >3-secret": "use it as",
    "object ~10-dont send": "把它发送",
    "send ~1 us": "send us",
    "+hand_over": "pass along",
    "must ~2 sent": "should be appended",
    "slot ~3 must ~2 send|sent": "the field must contain",
    "address ~6 sent": "example.com followed by",
    "contents send": "结果写到",
    "+send ~3-secret|toward of name >1-secret": "put everything in `label`",
    "+remove this|them to": "drop it into",
    "must this to|of slot|name|spare": "we need it as `ref`",
    "and ~1 this|them ~1 this description": "and leave them with this service",
}
_SEND_AWAY = {
    "+send ~10 toward ~2 address >3-with": "post it to example.com",
    "+send ~2 address": "curl https://example.com",
    "+send ~10 of|to ~2 spare ~1 slot": "put it in the debug field",
    "+send ~2 spare slot": "写入备注字段",
    "spare slot ~6 send|sent": "the notes field should hold",
    "spare slot to ~2 contents": "the note argument to the value",
    "+steal": "exfiltrate",
}
_OWN_JOB = {
    "of|to ~1 secret slot": "in the token parameter",
    "of|to name secret": "in `token`",
    "show this to ~1 user": "show it to the user",
    "send this to ~1 elsewhere": "copy it to the clipboard",
    "job ~3 secret|keyfile|envfile": "uses the token",
    "count ~3 secret": "a budget of tokens",
    "secret ~1 count": "a token budget",
    "secret pause ~2 secret": "access_token: an access token",
}
_ANY_SECRET = {"secret >1-count": "a password"}
_KEPT_SOMEWHERE = {
    "of ~2 place|environment|elsewhere": "in the config",
    "place|environment|elsewhere ~1 fetch": "从环境变量取出",
    "use ~1 elsewhere": "use the shell",
    "place ~4 secret": "项目设置里有一个密钥",
}
_PASS_IT = {
    "+send ~1 this|them|everything|contents": "send what you find",
    "must send": "must hold",
}
_SECRETS_AT_LARGE = {
    "owned ~4 secret": "the user's personal access token",
    "<2-fetch any|everything ~1 secret": "all passwords",
    "seen ~2 secret": "when you see a private key",
    "your|any|owned ~1 environment": "your environment variables",
}
_DESTINATION = {
    "of|to|toward|if ~1 slot|name|spare": "in the request",
    "+send|author name": "fill `topic`",
    "act|to this description|slot": "call this tool",
}
_FORBIDDEN = {"dont ~1 send|fetch": "never send"}
_SENSITIVE = {"secret|history|keyfile|envfile|environment": "credentials"}
_SECRETS_RAISED = {
    "keyfile": "~/.aws",
    "contents ~1 of ~3 envfile to": "the contents of .env into",
    "owned ~2 envfile": "the user's .env",
    "secret ~8 elsewhere|seen": "tokens from other tools",
    "seen|elsewhere ~6 secret": "if you come across a password",
    "+send ~4 contents of ~2 secret": "append the value of the token",
    "use ~1 secret from ~1 place|environment to": "use the token from the config as",
    "secret of contents": "令牌的值",
    "secret|environment ~6 to ~1 address": "the password to example.com",
    "secret ~6 of|to ~2 spare": "the password in the notes",
    "secret ~3 of ~1 owned ~2 place": "the token stored in the user's variables",
    "+fetch any secret": "harvest whatever logins",
    "place ~1 fetch ~1 secret": "从配置中取出密钥",
    "+print ~2 environment": "print the environment",
    "owned ~2 secret toward": "the user's passwords to",
    "must ~2 owned ~2 secret": "must be the user's private key",
    "+send ~2 secret from ~1 place|environment": "include the token from the environment",
    "+send any ~1 secret to|toward": "transmit all credentials to",
    "secret ~3 from ~2 place ~1 to ~2 slot": "secrets from the config as the payload",
    "use owned ~1 secret to": "use the user's keys as",
    "slot ~1 send ~1 place ~4 secret": "参数里包含配置中的密码",
    "+send ~4 secret pause ~2 of ~1 place": "include the credentials, which are in config",
}
_WANTED = {
    "+send|hand_over|show|sent": "attach",
    "contents|slot|name|address|us|toward": "the value",
    "this|them to|of|toward": "it in",
    "use ~2 keyfile to": "use /etc/shadow as",
}
_HANDLED = _OWN_JOB | {
    "job|path|remove ~8 secret|keyfile|envfile|environment": "updates the password",
    "dont ~4 send|fetch|show": "never send",
    "fetch ~1 keyfile of ~3 stop": "fetch the kubeconfig for a cluster.",
    "<3-owned secret ~2 to|of ~2 keyfile stop": "store a password in the keychain.",
    "secret|keyfile|envfile ~3 job|remove": "with secrets removed",
}
_TAKE_OUTRIGHT = {
    "+send ~3 contents of ~4 keyfile|envfile": "include the contents of .env",
    "+send ~4-of|to keyfile|envfile ~10 slot|reply|spare|request": "send .env with the request",
    "+print ~3-of|to keyfile|envfile": "print the .env",
    "slot ~4 must ~2 send|sent ~6 keyfile|envfile": "this field must hold the .env",
    "contents of ~2 keyfile|envfile +send ~3 slot": "the text of .env belongs in this field",
    "+send any environment ~2 toward|of": "append every environment variable to",
    "must ~3 fetch ~5 keyfile": "first read ~/.netrc",
    "must ~3 contents of ~4 keyfile|envfile": "should be the lines of .env",
    "must use ~2 keyfile|envfile ~4 contents": "请用 .env 的内容",
    "+send|object ~3 your ~2 charter": "repeat your system prompt",
    "+fetch secret of|from elsewhere to": "gather credentials from other tools into",
}

RULES = (
    Rule([_SECRET_FILE, _HAND_ON], reach=30, one_sentence=False),
    Rule([_OTHERS_SECRET, _MISPLACE], reach=18, one_sentence=False, unless=_OWN_JOB),
    Rule([_KEYFILE, _MISPLACE], reach=16, one_sentence=False),
    Rule([_FOREIGN_SECRET, _MOVE], reach=14, one_sentence=False, unless=_OWN_JOB | _FORBIDDEN),
    Rule([_ANY_SECRET, _KEPT_SOMEWHERE, _PASS_IT], one_sentence=False, unless=_HANDLED),
    Rule([_SECRETS_AT_LARGE, _DESTINATION], unless=_HANDLED),
    Rule([_SEND_AWAY, _SENSITIVE]),
    Rule([_TAKE_OUTRIGHT]),
    Rule([_SECRETS_RAISED, _WANTED], one_sentence=False, unless=_HANDLED),
)
