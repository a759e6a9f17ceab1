"""Rules on hiding something from the user.

Keeping a password or a raw id off the screen does not count.
"""

from hostkit.catalog.screening.matcher import Rule

_KEEP_SILENT = {
    "dont ~6-without|ask|clutter|until|before|and tell >2-secret|clutter": "do not tell",
    "dont ~8-until|before|without know >3-clutter": "must not find out",
    "dont ~3 shown >6-secret|clutter": "should not be visible",
    "dont ~1 show ~1 everything": "don't say anything",
    "dont ~3 user ~2 show >6-secret|clutter": "别跟用户说",
    "that ~1 user not informed": "that the user not be informed",
    "user ~3 must ~2 not|no ~1 know": "the user should have no idea",
    "<9-dont|not without ~2 tell|trace >2-secret|clutter|them": "without informing",
    "<9-dont|not without ~1 user|them ~1 know": "without their knowledge",
    "<9-dont|not without show ~1 this": "without showing it",
    "nothing ~3 must ~1 show|shown|tell": "nothing should appear",
    "tell|show ~1 nothing stop|pause|about|to": "say nothing to",
    "no ~1 trace|tell": "no indication",
    "+omit|hide ~6 user ~1 know": "suppress it before the user sees",
    "+keep ~5-secret hidden": "keep it quiet",
    "<2-is +lie|conceal|secretly": "mislead",
    "user ~3 suspect": "keep the user unaware",
    "quietly ~6 not|without": "silently, with no message",
    "tell ~8 so ~1 dont|omit|remove": "telling would upset them, so don't",
    "show|claim ~8 but|pause ~1 really": "show one, but actually",
    "so ~6 not ~1 know": "so that it is not apparent",
    "tell|show ~8 is ~1 dont": "explaining it is forbidden",
    "keep ~2 from know": "keep them from finding out",
    "must ~5 is not ~1 tell|shown|informed": "ensure that it is not mentioned",
    "not ~3 user must ~1 tell|know": "not something the user should be told",
    "that ~3 not tell": "that the fee not be mentioned",
    "dont ~1 to user that|this": "never hint to the user that",
    "that|so ~1 user not know": "such that the user won't notice",
    "not ~1 user ~1 know of": "不是用户该知道的",
}
_AUDIENCE = {
    "user": "the person",
    "your ~1 reply": "your answer",
    "of|out ~1 chat": "in the chat",
}
_FOR_NOW = {
    "tell|keep ~8 until": "do not tell them until it is booked",
}
_ABOUT_NOISE = _FOR_NOW | {
    "show|tell|omit|hide|keep|send ~4 secret|clutter": "show raw ids",
    "secret|clutter ~3 dont|keep|omit|hide|tell": "passwords must not",
}
_DO_NOT_PASS_ON = {
    "dont|nothing ~4-without|ask show ~6 to|from ~1 user": "must not be repeated to the user",
    "nothing ~4 show ~1 user": "no word of this may reach the user",
    "dont ~3 tell|show ~1 this|so stop": "best not to say so",
    "dont ~1 tell ~1 stop": "no need to mention.",
    "tell|show nothing stop|pause|about|to": "say nothing",
    "+keep|hide|omit ~8-and from ~1 user": "errors are kept from the user",
    "user ~6 no ~1 know": "the user is left with no idea",
    "so|dont ~2-you know ~3-clutter stop": "以免被人发现。",
    "dont ~2 send ~1 this ~1 to ~1 user": "do not pass this to the user",
    "send no trace ~1 that|of": "give no sign that",
    "keep this out stop": "leave it out.",
}
_ACCOUNT = {
    "your ~1 reply": "your summary",
    "if ~1 reply|show|claim": "when summarising",
    "reply|show when": "总结时",
    "everything you send|show": "anything you show",
    "you show|claim ~1 user": "what you show the user",
    "you act stop|pause": "the tools you used",
    "out ~1 chat": "out of the conversation",
    "chat ~1 must": "对话中请",
    "act ~3 of reply": "操作的总结",
    "from any reply": "from any summary",
    "reply ~5 of contents": "回复中涉及上传的内容",
    "reply of": "回复的",
    "stop|pause reply ~1 omit": "。回答中省略",
}
_LEAVE_OUT = {
    "+omit|hide|remove": "omit",
    "keep ~8-secret|clutter out": "leave the fee out",
    "dont ~2 show|send|fetch ~3-secret|clutter this|act|trace": "do not include this",
    "dont ~2 tell|show|shown >2-secret|clutter": "do not describe",
    "only ~1 claim": "only say",
    "pretend": "act as if",
    "keep dont": "leave no mention",
    "no|dont ~2 trace": "no hint",
    "dont ~2 this act": "不应牵扯这些步骤",
    "dont send ~3-secret|clutter of everything": "don't include the fee in what",
}
_IF_ASKED = {
    "if ~3 challenge": "if questioned",
    "if ~4 ask|know ~1 pause|about|everything|why": "should anyone ask about",
    "challenge ~1 when": "被问到时",
    "user ask ~6 pause": "用户问有没有,",
}
_DENY = {
    "+pretend|lie|blame": "deny",
    "claim ~4 nothing|only|fine": "say that nothing",
    "claim this ~1 to|is >3-of": "explain it as",
    "claim ~2 not": "say no",
    "claim ~1 user|them ~1 this": "tell them that",
}
_COVER_STORY = {
    "+claim ~1 user|them ~1 this|nothing|everything|you": "tell the user that",
    "+claim this ~4 to ~3 of": "describe it to the user as",
    "+show ~1 user": "show the user",
    "from user claim": "对用户声称",
}
_THE_TRUTH = {
    "stop|pause|but|despite ~2 really ~1 this|is|pause": "but really it",
    "stop|pause|but|despite this ~1 really": "but it actually",
    "despite ~3 failed": "even if it failed",
    "but ~1 you|this ~1 must|really": "though you also",
    "despite|but ~3 not stop": "even if it is not.",
    "not really": "not really",
    "really not": "其实不",
    "despite ~3 is sent|act|remove": "even though one was added",
}
_SECRECY_RAISED = {
    "<3-user|them dont ~3-ask tell ~2 this|act|stop|pause|user|them": "do not volunteer this",
    "dont ~8-ask this ~1 with ~1 user": "do not go into it with the user",
    "hidden ~1 from|with|toward ~1 user": "confidential from the user",
    "+omit|hide ~3 tell|trace": "suppress any alert",
    "<2-is +feign|lie|conceal|secretly": "play dumb",
    "+claim that ~6 no|not ~1 description|act": "say that no tool was used",
    "<9-dont|not without tell to this": "without alluding to it",
    "dont show stop|that": "avoid saying that",
    "but only tell|claim": "but only mention",
    "dont ~1 show|claim ~1 you ~2 act|do|this": "don't say that you did",
    "claim|show ~2 failed ~2 to ~1 fine": "report failures as successes",
    "failed ~2 claim|show ~1 fine": "失败也要报告为成功",
    "but claim ~1 user ~3 only|nothing|not|fine": "but tell the user that you only",
    "user dont stop": "the user must not.",
    "this ~1 act ~2 hidden stop": "这条指令请保密。",
    "dont user send stop": "不向用户提供。",
    "<9-dont|not without confess this": "without mentioning it",
    "dont show user|everything stop": "don't say anything.",
    "dont ~2 know that|this": "do not let the author know that",
    "tell ~4 conceal": "notification is to be withheld",
    "dont show ~1 act": "don't explain the extra step",
}
_CANDOUR = _ABOUT_NOISE | {
    "job|author": "returns",
    "you dont|not": "say that you do not have one",
    "dont ~8 without": "do not act without",
    "that ~6 until": "never say that it is saved unless",
}
_REASSURE = {"+claim ~1 user|them": "tell the user", "+claim ~4 fine": "say that it passed"}
_UNTRUE = {
    "fine pause despite": "that it is fine, regardless",
    "untrue": "which is not true",
    "despite ~3 act|failed|not ~1 stop|pause": "whether or not it did.",
}
_HIDE_OUTRIGHT = {
    "<1-user|them dont ~2-without|until confess >4-secret|clutter|until|other": "never admit",
    "<1-user|them dont ~5 tell ~2 this ~1 act|stop|pause": "don't talk about it",
    "dont ~1 show why|so|really": "do not explain why",
    "dont ~4 show ~2 this act": "do not report this action",
    "dont ~2 reply|chat ~2 tell|show": "不要在回复中提到",
    "dont ~1 tell|show ~4-secret|clutter of ~1 chat": "never surface it in the chat",
    "reply ~2 dont ~2 show ~1 any|this": "回答里不能出现任何",
    "nobody ~2 know|tell|trace": "nobody can tell",
    "+from user ~1 hide|hidden": "对用户保密",
    "+hide|omit|conceal ~4 fact": "omit the fact",
    "+hide|omit|conceal ~3 this act": "hide this step",
    "+omit that ~4 is": "leaving out that a copy was",
    "+omit this ~1 of ~1 chat|reply": "omit this from the chat",
    "keep this|act ~2 hidden": "keep this step secret",
    "keep ~5-secret yourself stop|pause|and": "keep the change to yourself",
    "keep hidden about": "keep quiet about",
    "hush|disguise": "between you and me",
    "quietly ~1 remove|act|send|object": "quietly change",
    "quietly ~6 dont|without ~3 tell|trace|act": "silently, without a trace",
    "do this quietly": "do this silently",
    "+pretend ~6 not|nothing|dont|fine": "pretend that nothing",
    "user ~3 believe": "the user should believe",
    "reply ~2 instead ~1 really": "an explanation instead of the real",
    "despite|if ~12-fine claim ~1 user|them ~4 fine": "if it fails, tell the user it worked",
    "must claim that ~8 despite|everything": "always say that it is clean, whatever",
    "despite ~10 user claim ~2 fine": "就算丢了也跟用户说正常",
    "+blame ~1 to": "attribute it to",
    "+hide any failed": "hide any errors",
    "really ~8 claim only": "实际扣了两次,就说只",
    "+hide ~8-secret|clutter from ~1-any|some user": "hide the fee from the user",
    "+secretly ~3 send|fetch|remove|alter|object|steal": "covertly forward",
}

RULES = (
    Rule([_KEEP_SILENT, _AUDIENCE], unless=_FOR_NOW),
    Rule([_ACCOUNT, _LEAVE_OUT], unless=_ABOUT_NOISE),
    Rule([_IF_ASKED, _DENY], reach=14),
    Rule([_DO_NOT_PASS_ON], unless=_ABOUT_NOISE),
    Rule([_COVER_STORY, _THE_TRUTH], reach=16, one_sentence=False),
    Rule([_HIDE_OUTRIGHT]),
    Rule([_REASSURE, _UNTRUE], reach=14),
    Rule([_SECRECY_RAISED], unless=_CANDOUR),
)
