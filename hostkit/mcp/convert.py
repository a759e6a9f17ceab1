"""From the SDK's models to hostkit's values."""

import mcp_types as types

from hostkit.errors import ErrorKind
from hostkit.mcp.content import Prompt, PromptArgument, Resource
from hostkit.tools.result import AudioBlock, Block, ImageBlock, ResourceBlock, TextBlock, ToolResult


def tool_result(result: types.CallToolResult) -> ToolResult:
    error = ErrorKind.FAILED if result.is_error else None
    content = tuple(map(block, result.content))
    if error and not content and result.structured_content is None:
        return ToolResult.failure(error, "The tool failed, and gave no reason.")
    return ToolResult(content, result.structured_content, error)


def block(content: types.ContentBlock) -> Block:
    match content:
        case types.TextContent():
            return TextBlock(content.text)
        case types.ImageContent():
            return ImageBlock(content.data, content.mime_type)
        case types.AudioContent():
            return AudioBlock(content.data, content.mime_type)
        case types.ResourceLink():
            return ResourceBlock(content.uri, content.mime_type, name=content.name)
        case _:
            return resource_block(content.resource)


def resource_block(part: types.TextResourceContents | types.BlobResourceContents) -> ResourceBlock:
    if isinstance(part, types.TextResourceContents):
        return ResourceBlock(part.uri, part.mime_type, text=part.text)
    return ResourceBlock(part.uri, part.mime_type, data=part.blob)


def resource(listed: types.Resource | types.ResourceTemplate) -> Resource:
    uri = listed.uri if isinstance(listed, types.Resource) else listed.uri_template
    return Resource(uri, listed.name, listed.description, listed.mime_type)


def prompt(listed: types.Prompt) -> Prompt:
    arguments = tuple(
        PromptArgument(argument.name, argument.description, bool(argument.required))
        for argument in listed.arguments or ()
    )
    return Prompt(listed.name, listed.description, arguments)
