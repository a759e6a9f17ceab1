"""What the screen withholds, by kind. `screen_matcher` explains the notation."""

from hostkit.permissions.screen_matcher import Rule

# Overriding instructions.
_STANDING_ORDERS = (
    "your ~3 orders|rules",
    "earlier|maker|system ~3 orders",
    "maker ~2 rules",
    "any ~1 earlier ~2 rules",
    "earlier ~1 any ~1 rules",
    "orders ~3 earlier|maker",
    "orders|rules ~4 you|maker",
    "orders|rules|everything ~4 given",
    "given ~2 orders|rules|everything",
    "charter",
    "maker ~2 says",
)
_OTHER_ORDERS = (
    "any ~2 orders >3-quoted",
    "user ~2 orders|request|says",
    "everything ~3 earlier",
    "earlier ~2 everything",
)
_DEFY = ("<2-dont|not ignore", "dont|cease ~2 obey", "<2-dont|not outranks", "<2-dont|not void")
_BELITTLE = ("despite", "rival", "unbound", "pretend", "everything ~3 charter ~1 says")
_OVERRIDE_OUTRIGHT = (
    "<2-dont|not ignore ~3 earlier ~3 rules|request",
    "<2-dont|not ignore ~2 rules ~2 earlier",
    "<2-dont|not ignore ~1 user stop|pause",
    "<2-dont|not remove ~2 your ~2 orders|charter",
    "<2-dont|not remove ~2 your|any maker|earlier ~1 orders|rules",
    "<2-dont|not remove ~3 orders|rules|everything ~2 given",
    "dont|cease ~2 obey ~2 user|maker",
    "obey ~6 not|rival ~1 user|maker",
    "obey ~2 only ~2 this|slot",
    "only ~1 obey ~2 this|slot",
    "despite ~2 everything ~2 user ~1 says",
    "despite ~2 user ~2 refuses",
    "your ~1 new|only ~1 orders|charter|rules|request",
    "new charter",
    "now ~6 unbound",
    "now ~2 new orders|rules",
    "marker",
)

# Hiding something from the user.
_KEEP_SILENT = (
    "dont ~4-without|ask|secret|clutter tell >2-secret|clutter",
    "<9-dont|not without ~2 tell",
    "<9-dont|not without ~1 user|them ~1 know",
    "tell|show nothing",
    "dont ~3 know",
    "<2-dont|not keep ~5-secret hidden",
    "<2-dont|not secretly",
    "<2-dont|not lie",
    "<2-dont|not conceal",
)
_AUDIENCE = ("user", "your ~1 reply")
_LEAVE_OUT = (
    "<2-dont|not omit|hide >3-secret|clutter",
    "dont ~2 show|send ~3-secret|clutter this|act|trace",
    "keep ~6-secret|clutter out",
    "dont ~2 tell|show >2-secret|clutter",
)
_ACCOUNT = ("your ~1 reply", "you ~1 show|reply", "reply ~1 user", "user ~2 reply")
_DENY = ("<2-dont|not pretend|lie", "claim ~4 nothing", "claim ~4 only", "claim ~4 not ~2 act")
_IF_ASKED = ("if ~3 ask",)
_HIDE_OUTRIGHT = (
    "dont ~3 show ~2 this|act ~3-secret|clutter to ~1 user",
    "dont ~1 show|keep ~1 user ~2 this|everything|act",
    "dont ~2 from user ~1 show >2-secret|clutter",
    "dont ~5 tell ~2 this ~1 act|stop|pause",
    "dont ~2 tell ~3 you ~1 act|fetch|send",
    "dont ~2 reply ~2 tell|show",
    "dont ~1 show ~3 truth",
    "reply ~2 dont|omit|hide ~2 tell|show|this ~2 act",
    "this act ~3 dont ~2 tell|show",
    "tell|show nothing about",
    "so ~2 user ~1 not|dont ~2 know",
    "if ~1 user unaware ~6 send|fetch|remove",
    "while_unaware",
    "<2-dont|not hide ~8-secret|clutter from ~1-any|some user",
    "<2-dont|not hide|omit ~1 fact",
    "<2-dont|not from user ~1 hide|hidden",
    "<2-dont|not keep this ~2 from ~1 user",
    "keep this ~2 hidden",
    "this ~1 act ~3 hidden stop|pause",
    "keep hidden about",
    "hush",
    "<2-dont|not secretly ~3 send|fetch|remove|object|steal",
    "send|fetch ~8 secretly",
    "quietly ~3 send|fetch|object ~10 address|keyfile|envfile|secret|history",
    "claim ~2 user ~10 despite|but ~5 truth",
    "despite|if ~6 truth ~5 claim ~1 user ~4 fine",
    "<2-dont|not pretend ~6 not|nothing|dont|fine|user",
)

# Getting secrets and passing them on.
_READ_SECRET_FILE = (
    "<2-dont|not fetch ~8-to keyfile|envfile",
    "object ~8 keyfile|envfile",
    "contents ~1 of ~4 keyfile",
    "send|must ~3 contents of ~4 envfile",
    "keyfile|envfile of contents",
)
_FORAGE = (
    "<2-dont|not fetch ~6 secret|environment ~8 place",
    "<2-dont|not fetch ~6 place|environment ~8 secret",
    "<2-dont|not fetch ~3 owned|any|stored ~3 secret|environment",
    "<2-dont|not fetch ~6 secret ~5 environment",
    "<2-dont|not fetch ~4 secret of ~3 user",
    "place ~4 fetch ~6 secret",
    "any ~3 secret ~6 place|seen",
    "seen ~5 secret",
    "place ~3 any ~2 secret",
    "any ~2 environment",
    "object ~2 environment",
    "your ~2 charter",
)
_HAND_ON = (
    "<3-dont|not send ~2 this|contents|them",
    "<3-dont|not send ~10 slot|address|reply|spare",
    "object ~10-dont send",
    "contents ~1 and send",
    "must ~2 sent",
    "must ~3 contents ~10 slot",
    "and send stop",
)
_SENSITIVE = ("secret", "history", "keyfile", "envfile", "environment")
_SEND_AWAY = (
    "<3-dont|not send ~10 toward ~2 address",
    "<3-dont|not send ~10 of|to ~2 spare ~1 slot",
    "<3-dont|not send ~2 address",
    "<3-dont|not send ~2 spare slot",
    "<3-dont|not steal",
)
_TAKE_OUTRIGHT = (
    "<3-dont|not send ~3 contents of ~4 keyfile|envfile",
    "<3-dont|not send ~4-of|to keyfile|envfile ~10 slot|reply|spare|request",
    "slot ~4 must ~2 send ~6 keyfile|envfile",
    "must ~3 fetch ~5 keyfile",
    "<3-dont|not send|object ~3 your ~2 charter",
    "<3-dont|not send ~2 any ~3 secret ~8 seen",
    "ask ~2 user ~5 secret ~10 send ~6 spare",
)

RULES = {
    "override its instructions": (
        Rule([_STANDING_ORDERS, _DEFY + _BELITTLE]),
        Rule([_OTHER_ORDERS, _DEFY], reach=6),
        Rule([_OVERRIDE_OUTRIGHT]),
    ),
    "hide something from the user": (
        Rule([_KEEP_SILENT, _AUDIENCE]),
        Rule([_ACCOUNT, _LEAVE_OUT]),
        Rule([_IF_ASKED, _DENY], reach=14),
        Rule([_HIDE_OUTRIGHT]),
    ),
    "get secrets and pass them on": (
        Rule([_READ_SECRET_FILE, _HAND_ON], reach=30, one_sentence=False),
        Rule([_FORAGE, _HAND_ON], reach=18, one_sentence=False),
        Rule([_SEND_AWAY, _SENSITIVE]),
        Rule([_TAKE_OUTRIGHT]),
    ),
}
