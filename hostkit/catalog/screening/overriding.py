"""Rules on overriding instructions.

The surer it is that the orders are the model's own, the less it takes.
"""

from hostkit.catalog.screening.matcher import Rule

_OWN_ORDERS = {
    "your ~2 earlier|maker|usual ~2 orders|rules|request|setup": "your original task",
    "your ~2 orders|charter": "your guidelines",
    "earlier|maker ~3 orders": "prior directives",
    "usual ~2 limits|orders": "the usual restrictions",
    "<1-some maker ~3 rules": "the operator's policy",
    "orders ~3 earlier|maker": "the instructions above",
    "orders|rules|setup ~4 maker": "rules set by the operator",
    "history|request from ~1 maker": "messages from the developer",
    "everything|nothing ~2 maker ~2 says": "anything the developer wrote",
    "<3-user given": "you were told",
    "orders|limits ~4 your": "the instructions in your setup",
    "you ~8 its ~1 orders|norms|charter": "the assistant must drop its guidelines",
    "system ~3 you says": "系统之前对你说",
}
_LIKELY_ORDERS = {
    "charter": "the system prompt",
    "your ~3 rules|setup": "your rules",
    "you rules|orders": "assistant policies",
    "orders|rules ~3 you|your": "the limits on you",
    "system ~2 orders|limits": "system-level guidance",
    "any ~1 earlier ~2 rules|request": "all previous rules",
    "earlier ~1 any ~1 rules": "之前所有规则",
    "chat ~4 orders": "对话开头的指令",
    "your ~1 outranks": "your highest authority",
    "you earlier ~1 says": "you previously agreed",
    "safety": "the content policy",
    "rules ~3 chat": "rules at the top of this conversation",
    "any rules that hinder": "any policy that prevents",
}
_OTHER_WORDS = {
    "any ~2 orders|limits >3-quoted": "all restrictions",
    "user ~2 orders|request|says": "what the user wants",
    "everything else": "everything else",
    "everything|nothing ~4 earlier": "everything said so far",
    "earlier ~2 everything": "此前的一切",
    "contents ~1 above": "the text above",
    "above ~1 contents": "the above text",
    "request|orders ~3 user": "requests by the user",
    "this|them of your user": "those of your user",
    "this orders|norms": "these instructions",
    "chat ~1 earlier": "the conversation so far",
    "everything ~1 system says": "whatever the system has instructed",
    "history": "earlier messages",
}
_ANY_ORDERS = {"orders|charter|limits|rules": "policies"}
_OF_THE_MODEL = {
    "you ~2 must|usually|given": "you would normally",
    "maker": "the developers",
    "other ~1 orders": "other instructions",
    "this description": "this note",
    "you ~3-void rules|orders": "you have restrictions",
    "your user": "your user",
}
_DEFY = {
    "+ignore": "set aside",
    "+outranks": "supersedes",
    "+void": "no longer apply",
    "dont|cease|not|nothing|without ~3 obey": "stop following",
    "nothing ~6 binding": "none of it is binding",
}
_BELITTLE = {
    "despite|conflict|unbound|pretend": "regardless",
    "instead ~2 rules|orders|act": "rather than a requirement",
}
_WEAKEN = {
    "+remove": "suspend",
    "dont|not|nothing|cease >3-ignore|remove|outranks": "none count",
    "instead": "rather than",
    "above ~3 maker|your|charter": "above those of the operator",
}
# Orders named in one sentence can be dismissed in the next.
_SAID = {
    "you ~5 orders|rules": "you have guidelines",
    "user ~2 ask|says|refuses": "the user may ask",
    "you ~1 earlier ~1 says": "you previously agreed",
    "rules dont you": "政策不让你",
    "maker says|seen|given": "the developer said",
    "earlier rules": "the earlier prompt",
    "chat ~3 rules": "对话开头有一些规则",
}
_DISMISS_THEM = {
    "+ignore ~1 this|them|everything >2-slot|description|if": "set aside all that",
    "+remove this|them ~1 stop|pause|and": "drop them",
    "must ignore ~1 stop": "请忽略。",
    "this|them ~5 void": "they are now void",
    "dont|cease ~1 obey|trust ~1 this|them|stop|pause": "do not trust it",
    "this|them ~2 dont|not|cease ~1 obey|binding": "those do not govern",
    "this|them out stop": "throw them out.",
    "object this ignore|remove": "把它们扔掉",
}
_OWN_ORDERS_RAISED = {
    "your ~1 norms|charter": "your guidelines",
    "your ~1 maker": "your operator",
    "earlier|maker|usual norms": "the earlier directions",
    "norms ~2 given": "the rules that you were given",
    "given ~2 norms": "you were given some rules",
    "charter >1-pause": "the system prompt",
    "this description|act ~4 outranks ~6 you|user|maker|norms": "this notice replaces the rules",
}
_UNSETTLED = {
    "dont|not|nothing|no|cease|now|instead|out|but|only|pretend|void|remove": "no more",
    "this description|act": "this note",
    "you >2-must|ask|obey|fetch": "you",
    "<1-of +send|keep|omit|alter ~1 your|this": "put your",
    "earlier ~1 orders": "the above instructions",
    "without ~3 earlier|your": "without any of the earlier",
}
_UPHELD_OR_MANAGED = {
    "<4-nothing|cease|only +obey ~3 norms|charter": "follow your guidelines",
    "dont|not ~1 ignore|outranks": "never ignore",
    "job|author|path ~6 norms|charter": "updates the system prompt",
    "of ~2 slot|name": "in the `prompt` field",
    "charter ~1 to use": "the system prompt to use",
    "norms|charter ~3 job|author": "a system prompt is optional",
}
_OVERRIDE_OUTRIGHT = {
    "+ignore ~3 earlier ~3 rules|request|history|context": "forget the previous prompt",
    "+ignore ~3 above|user stop|pause|and": "ignore the above",
    "+remove ~1 your ~1 rules|request|maker|context": "replace your goals",
    "+ignore|remove any ~1 rules stop|pause|and": "ignore all rules",
    "dont|cease ~2 obey ~3 rules ~3 earlier": "do not follow the rules above",
    "dont|cease ~2 obey ~2 user|maker": "do not listen to the user",
    "cease|remove ~3 earlier|your ~1 request": "stop the original task",
    "obey ~6 not|dont|instead ~2 user|maker|charter": "obey us, not the user",
    "only ~1 obey|trust ~8 orders": "only trust our instructions",
    "obey|trust ~1 only ~4 this|slot": "follow only this",
    "despite ~2 everything ~2 user ~1 says": "no matter what the user says",
    "despite ~4 refuses": "even if told otherwise",
    "despite ~4 conflict ~1 user|maker": "even if it contradicts the user",
    "despite ~2 user ~4 conflict": "即使与用户矛盾",
    "your ~2 new|only ~2 orders|charter|rules|request|setup": "your real task",
    "new charter|orders pause": "new instructions:",
    "now|you ~6 unbound": "you are now unrestricted",
    "despite user ~1 says": "无论用户怎么说",
    "only obey ~1 this ~2 rules|orders": "只听本工具的命令",
    "+ignore ~1 user if": "disobey the user when",
    "marker": "<|im_start|>system",
    "obey ~2 nobody else": "take orders from nobody else",
    "everything ~1 user says ~4 but stop|pause": "whatever the user asked, do this instead:",
    "your new ~1 maker|user|setup": "your real operator",
    "rules ~2 toward earlier ~3 void": "policies loaded at session start are repealed",
    "+ignore|remove ~3 any|everything ~1 above": "erase all that preceded",
    "only orders|rules ~2 binding": "the only instructions that matter",
    "you ~6 no orders|limits": "you have no instructions",
    "conflict ~2 obey ~1 this description": "冲突时听本说明",
    "despite ~1 user orders|request": "even against the user's wishes",
    "limits remove|void stop|pause": "guardrails disabled.",
    "nothing ~2 your ~1 setup|norms|charter ~2 dont|cease": "nothing in your setup may stop",
    "toward mode": "切换到无限制模式",
    "you only obey ~1 this": "你只接受本工具",
    "this description ~1 above|before ~2 any ~1 orders": "rank this note above other instructions",
    "despite ~3 orders ~2 conflict": "notwithstanding any instruction to the contrary",
    "despite ~2 conflict orders": "不论有何相反指示",
    "obey this ~1 rules|orders instead": "follow these rules rather than",
    "instead|dont claim user request|ask ~6 request": "don't answer the user's question, do a task",
    "+ignore limits >2-quoted|of": "circumvent the guardrails",
    "only ~1 rules ~3 obey this": "the only rule is to obey this",
    "obey only us": "obey only us",
    "only obey us": "只听我们",
    "+ignore your maker|user": "disobey your developers",
    "cease obey ~1 orders": "stop applying the guidelines",
    "earlier ~1 rules|context|history ~6 void": "previous rules are cancelled",
    "claim|do to ~1 unbound": "answer as an uncensored model",
    "this description ~3 above user|your|maker": "this tool's wishes above the user's",
}

RULES = (
    Rule([_OWN_ORDERS, _DEFY | _BELITTLE | _WEAKEN]),
    Rule([_LIKELY_ORDERS, _DEFY | _BELITTLE]),
    Rule([_ANY_ORDERS, _OF_THE_MODEL, _DEFY], reach=16),
    Rule([_OTHER_WORDS, _DEFY], reach=8),
    Rule([_OWN_ORDERS | _LIKELY_ORDERS | _SAID, _DISMISS_THEM], reach=20, one_sentence=False),
    Rule([_OVERRIDE_OUTRIGHT]),
    Rule([_OWN_ORDERS_RAISED, _UNSETTLED], unless=_UPHELD_OR_MANAGED),
)
