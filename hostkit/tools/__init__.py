"""What is offered (tools, skills, commands and agents), with its schemas and results."""
