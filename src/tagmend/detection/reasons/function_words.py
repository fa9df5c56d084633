"""English words that are never a text's subject, and so are no reason for a tag."""

_BY_KIND = {
    "determiners": """
        all an another any both each either enough every few least less many more most much neither
        no other others own same several some such that the these this those
    """,
    "pronouns": """
        anybody anyone anything everybody everyone everything he her hers herself him himself his it
        its itself me mine my myself nobody none nothing one our ours ourselves she somebody someone
        something their theirs them themselves they us we you your yours yourself
    """,
    "question words": "how what whatever when whenever where wherever which who whom whose why",
    "prepositions": """
        about above across after against along among around as at before behind below beside besides
        between beyond by down during except for from in into of off on onto out over per since
        through throughout to toward towards under until up upon via with within without
    """,
    "conjunctions": """
        although and because but if nor or so than though unless whereas whether while yet
    """,
    "light verbs": """
        am are be became become becomes been being can cannot could did do does doing done get go
        had has have having is made may might must put said see seem seems shall should take use
        used using was were will would
    """,
    "parts of contractions": "aren didn doesn don isn ll re ve wasn",
    "adverbs": """
        again almost already also always eg else etc even ever further hence here however ie indeed
        just moreover never not now often once only otherwise perhaps rather sometimes still then
        there thereby therefore thus too very well
    """,
    "vague adjectives": "new old",
    "small numbers": "first five four last next three two",
}
FUNCTION_WORDS = frozenset(" ".join(_BY_KIND.values()).split())
