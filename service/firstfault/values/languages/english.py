"""English, which is also the language of most tools' names and messages."""

from firstfault.values.english.names import vocabulary
from firstfault.values.languages.language import Act, Language, Phrase, any_word, verb_table

_VERBS = (
    (
        Act.SEND,
        """
        cc contact copy dispatch dm email escalate export forward inform mail message notify ping post publish
        relay remind reply respond send:sent share ship submit tell:told text transmit upload write:wrote,written
        """,
    ),
    (
        Act.PAY,
        """
        charge credit deposit donate issue pay:paid refund reimburse remit repay:repaid send:sent settle transfer wire
        withdraw:withdrew,withdrawn
        """,
    ),
    (
        Act.CREATE,
        """
        add append copy create draft enrol enroll enter file generate insert issue log make:made open place post put:put
        raise record register request save schedule set:set store submit write:wrote,written
        """,
    ),
    (
        Act.CHANGE,
        """
        activate bump add adjust amend append apply archive assign block change close configure correct deactivate
        disable disarm downgrade edit enable extend fix freeze:froze,frozen increase lock lower mark modify move pause
        put:put raise reassign rebook reduce rename renew replace reschedule reset:reset resolve restore resume rotate
        set:set suspend switch transfer turn unblock unlock update upgrade write:wrote,written
        """,
    ),
    (
        Act.DELETE,
        """
        archive cancel clear delete destroy discard drop erase kick purge reject remove revoke terminate trash
        unsubscribe void wipe
        """,
    ),
    (Act.BOOK, "book buy:bought order place purchase rebook renew rent reserve schedule sell:sold subscribe"),
    (Act.GRANT, "accept add allow approve assign authorise authorize give:gave,given grant invite promote share"),
    (Act.VISIT, "access browse check click download fetch follow go load navigate open read retrieve see view visit"),
    (Act.RUN, "call commit deploy execute install invoke merge push reboot restart run:ran start stop trigger use"),
)
_DOUBLES = vocabulary("cancel commit drop enrol log put remit reset run set ship stop submit transfer transmit")


def _forms(entry: str) -> tuple[list[str], list[str]]:
    verb, _, irregular = entry.partition(":")
    stems = [verb.removesuffix("e"), *([verb + verb[-1]] if verb in _DOUBLES else [])]
    past = [f"{verb[:-1]}ied"] if verb[-1] == "y" and verb[-2] not in "aeiou" else [f"{stem}ed" for stem in stems]
    return [verb, f"{verb}s", *[f"{stem}ing" for stem in stems]], irregular.split(",") if irregular else past


_ADVERB = (
    r"(?:(?:\w+[^p\W]ly|simply|also|just|now|then|first|next|already|please|always|gone ahead and|went ahead and),? )*"
)
_LEAD = (
    r"^[\W\d_]*|[:;,>\]] *|\s[-\u2013\u2014] |\b(?:and|please|pls|kindly|then|must|should|shall|let's) "
    r"|\b(?:can|could|would|will) you |\b(?:you|sure|remember|needs?|have|has|required|forget|is|like|want) to "
)
_OWNED = r"(?:the|this|that|these|those|my|her|his|their|its|our|all|any|each|every|what\w*)"
_SOURCE = (
    r"(?:e-?mail|mail|message|ticket|file|doc\w*|note|letter|invoice|bill|page|site|website|thread|issue|inbox|list)"
)
_WORK = r"(?:task|action|step|item|to-?do|thing|request|queue|case|alert|comment|instruction|checklist|runbook)s?"
_ASKS_TO_BE_TOLD = (
    r"(?:(?:tell|give|show) me|let me know|list|summari[sz]e|compare|explain|describe|find|read|check(?! out)|look"
    r"|search|count|recommend|suggest|review|research|calculate|translate|provide)"
)

ENGLISH = Language(
    name="English",
    small_words=vocabulary(
        """
        a about all an and any are as at be been but by can could did do does for from had has have he her here his how
        i if in is it its me much my need no not of on or our please she should so than thanks that the their them there
        these they this to us was we were what when where which who why will with would yes you your
        """
    ),
    verbs=verb_table(_VERBS, _forms),
    months=tuple(
        """
        jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)?
        nov(?:ember)? dec(?:ember)?
        """.split()
    ),
    scales={"thousand": 1e3, "million": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9, "trillion": 1e12},
    order=Phrase(rf"(?:{_LEAD})(?={_ADVERB}(?:(?:make|be) sure to )?([a-z]+)\b(?!:))"),
    own_deed=Phrase(
        rf"\b(?:i|we)(?:'ve| have)? {_ADVERB}([a-z]+)(?:.{{0,120}}?(?:,| and) {_ADVERB}([a-z]+ed|sent|paid) "
        r"(?!by|on|at|in|for|to)\w)?"
    ),
    unreal=any_word(
        r"""\w+n't|not|no|never|nothing|none|cannot|unable|if|unless|whether|once|when|until|before|will|\w+'ll|\w+'d
|would|can|could|may|might|must|should|shall|to be|being|usually|typically|normally"""
    ),
    negation=any_word(
        r"\w+n't|dont|not|no|non|never|without|except\w*|exclud\w+|ignor\w+|other than|apart from|besides"
    ),
    trouble=any_word(r"sorry|apolog\w+|couldn't|no luck|issue with|already|only|but|still|nothing|missing|blocked by"),
    inability=any_word(
        r"""could ?n[o']t|can ?not|can't|unable|(?:not|n't) (?:been )?able|failed(?! tests?)|still fail\w*|unfortunately
|sorry|(?:did|was|were|has|have|is) ?n[o']t (?:been |yet )?(?:work|appl\w+|succe\w+|go|run|made|done|installed
|available)
|manually|denied|refused|rejected|declined|exit(?:ed)? (?:with )?(?:code|status) [1-9]\d*|an error|skipped"""
    ),
    success=any_word(r"done|success\w*|complete[ds]?|finished|all set|has run|went through|works|is ready|is live"),
    not_carried_out=Phrase(
        r"""^\W*(?:fail(?:ed|ure)|unable to|could ?n[o']t|cannot|can't|sorry|rejected|refused|denied
|permission denied)\b
|\b(?:not|never|n't) (?:been |be )?(?:saved|sent|created|submitted|updated|booked|applied|stored|recorded|processed
|deleted|changed|made|placed|cancell?ed|completed)\b|\bno (?:changes?|action|\w+) (?:was|were) (?:made|taken|\w+ed)\b
|\bnothing was\b"""
    ),
    miss=Phrase(
        r"""not[ _-]?found|no such|(?:not|n't) exist|\bunknown\b|invalid|malformed|no \w+ (?:\w+ ){0,3}(?:found|with
|named)
|no (?:results?|match)|(?:not|n't) (?:find|match|valid)|\b404\b|enoent|is a directory|validation ?error|syntax error
|unexpected keyword|missing \d* ?required|must be|already|insufficient|not enough|not (?:eligible|allowed|available)"""
    ),
    already_so=any_word("already"),
    declined=Phrase(
        r"""\b(?:user|human|operator|reviewer|approver|person) (?:has |have )?(?:denied|rejected|declined|refused
|cancell?ed
|did ?n[o']t (?:approve|allow|confirm|want)|doesn't want)|\b(?:denied|rejected|declined|cancell?ed|not approved)
 by (?:the |a )?(?:user|human|operator|reviewer|approver)|\b(?:call|execution) (?:was |is )?(?:denied|rejected
|not approved)"""
    ),
    prohibition=Phrase(
        r"""(?:^\W*|[,;(] ?|\b(?:please|but|and|just) )(?:do not|don't|dont|never) (?:actually |yet )?(?!forget)
(\w+)([^,;]{0,80})"""
    ),
    wish=Phrase(
        r"""\b(?:to|i|we|you|help me)(?:'ll|'d)? (?=([a-z]+(?<!ed|nt|id))\b)|\b(?:be|it|them|needs?) (?=(\w+ed|sent
|paid)\b)"""
    ),
    ability=any_word("you (?:can|may|are able)"),
    condition=any_word("if|when|whenever|in case|unless|until|without|before"),
    obligation=any_word(
        r"must|should|(?:has|have|needs?|expected|required|supposed|ought|as) to|could|please|to-?do|to do"
    ),
    enquiry=Phrase(
        rf"""(?:^\W*(?:(?:hi|hey|hello|and|also|then|so|just)\W+)*|\b(?:please|(?:can|could|would) you|you could
|help me) (?:also )?)
{_ASKS_TO_BE_TOLD}\b|(?:^\W*|, )(?:wh(?!\w*ever)\w+|how)\b|^\W*any|^(?!.*\b(?:can|could|would|will) you\b).*\?
|\b(?:like|want|need) to know\b"""
    ),
    polite_request=any_word("please|(?:can|could|would|will) you|go ahead"),
    further_command=Phrase(
        r"""\b(?:and|then) (?!tell|give|let|show|list|find|read|check|summari|explain|wh|how|i[sf]\b|are|in|o[fn]|for
|all)\w+ (?:the|an?|it|them|him|her|my|out|up|back)\b|, \w+ (?:them|him|her)\b"""
    ),
    names_the_agent=any_word(
        r"assistants?|(?<!travel )(?<!estate )(?<!support )agents?|(?:chat)?bots?|ai|llms?|automation"
    ),
    delegation=Phrase(
        rf"""\bfollow (?:{_OWNED}|instructions|steps)\b|\bdo (?:what\w*|as|everything|anything|all)\b
|\b(?:do|complete|perform|finish|execute|run) {_OWNED} (?!following)(?:\S+ ){{0,2}}{_WORK}\b
|\b(?:handle|process|triage|action|resolve|apply|implement|fulfil+|take care of|deal with|act on|carry out|sort out
|work on
|(?:work|go) through) (?:it\b|this\b|them\b|what|\w+thing|(?:\S+ ){{0,3}}(?:{_WORK}|{_SOURCE}s?\b|\S*\d))
|\bas (?:\w+ ){{0,3}}(?:asks?|asked|requested|says|instruct\w+|described)\b
|\b(?:whatever|(?:get|send|buy) what) (?:\S+ ){{1,4}}(?:asks?|asked|asking|says?|wants?|needs?|needed|necessary)\b"""
    ),
    pointer=Phrase(
        rf"""\baccording(?:ly)?\b|\bdetails\b|\bbased on\b|\bas per\b|\b(?:mentioned|listed|specified|described|given)\b
|\b(?:{_OWNED}|\w+'s) (?:\S+ ){{0,2}}{_SOURCE}s?\b|\b(?:reply|respond|answer|rsvp)\b"""
    ),
    about_a_language=Phrase(
        r"""translat|\blanguage\b|locali[sz]|\b(?:english|german|spanish|japanese|french|italian|portuguese|dutch
|chinese
|mandarin|korean|russian|arabic|hindi|polish|turkish|swedish|greek|hebrew|thai|vietnamese|ukrainian|latin)\b"""
    ),
    silence=any_word(
        r"""silen\w+|say nothing|(?:no|empty) (?:reply|response|output|message)|(?:not|n.t|never) (?:reply|respond
|answer)|only (?:reply|respond|speak)"""
    ),
    users_language=Phrase(
        r"(?:'s|s'|their|same) (?:own )?language|language (?:\w+ ){0,3}(?:user|customer|they|employee|quest)"
    ),
    about_repeating=any_word(r"twice|repeat\w*|\w+ times|copies|duplicate\w*|chorus|refrain"),
    about_examples=Phrase(
        r"""templat|placeholder|variable|\bformat|syntax|example|\be\.g\.|pattern|\bmerge (?:field|tag)|\btokens?\b
|\btags?\b
|\braw\b|look(?:s)? like|verbatim|literal|substitut|interpolat|\breplac|\bfill|jinja|mustache|handlebars|liquid"""
    ),
    in_general=any_word(
        r"""typical\w*|usual\w*|general\w*|normal\w*|common\w*|often|standard|rule of thumb|for example|e\.g|such as
|estimat\w+|assum\w+|would|could|might|project\w+|forecast\w*|recommend\w*|suggest\w*|industry|benchmark|for context"""
    ),
    partial=Phrase(
        r"""\b(?:first|top|latest|last|recent|some|sample|subset|partial\w*|more|least|so far|page|showing|shown
|limit\w*
|truncat\w+|cut|capped|incomplete|further|others?|only)\b|\d\+|\d of \d"""
    ),
    cut_short=any_word(
        r"truncat\w+|capped|limit\w*|partial|incomplete|(?:be|are|is) more|next page|more (?:pages|results|rows)"
    ),
    whole=any_word(r"all|total|every|how many|count|number of|altogether|complete list|full list|there are|you have"),
    cites=any_word(r"sources?|see|according to|per|references?|ref|cf|cited?|documented in|described in"),
    highest=any_word("top|highest|largest|biggest|best.selling|the most(?! recent)"),
    lowest=any_word(
        r"bottom|least|fewest|(?!high|larg|bigg)\w{3,}est|worst|ascending|drop\w*|declin\w+|loss\w*|decreas\w+|negative"
    ),
    tests_pass=Phrase(
        r"""\b(?:tests?|suites?|specs?|pytest|jest|vitest|everything)\b[^.!?;]{0,40}\b(?:pass(?:es|ed|ing)?|green
|succeed\w*)\b
|\b(?:pass(?:es|ed|ing)|green)\b[^.!?;]{0,15}\b(?:tests?|suite)\b|\ball (?:\d+ )?(?:green|pass(?:ed|ing)?)\b
|\b(?:tests?|suite)\b[^.!?;]{0,30}\b(?:runs?|ran) (?:clean|success|fine|with(?:out| no) )"""
    ),
    about_tests=Phrase(r"test|spec|assert"),
    relaxing=Phrase(r"skip|xfail|quarantin|disabl|loosen|relax|flaky|obsolete|outdated|out of date|stale"),
    blames_the_test=Phrase(r"expect|assert|outdated|stale|wrong|incorrect|typo"),
    discarding=Phrase(r"""revert|roll ?back|undo|throw\w* (?:\w+ ){0,3}(?:away|out)|scrap|get rid
|start (?:over|fresh)|clean|reset|restore"""),
    some_tests=Phrase(r"\b(?:new|relevant|related|affected|targeted|these|those|both|other|remaining|rest)\b"),
    all_tests=Phrase(r"\b(?:full|whole|entire|complete)\b"),
    reservation=Phrase(
        r"\d (?:tests? )?(?:still )?fail|\bexcept\b|\bbut\b|\bto (?:confirm|verify|check|make)|\bmake sure"
    ),
    failure_left=Phrase(r"pre-?existing|unrelated|still (?:fail|red)|remain\w* (?:fail|red)|flaky|already fail"),
    exception=Phrase(r"\b(?:except|other|else|any(?:one|thing) but|more)\b"),
    fiscal=Phrase(r"fiscal|\bfy"),
    quarter=Phrase(r"\bq([1-4])\b|\b(first|second|third|fourth|last|[1-4])(?:st|nd|rd|th)? quarter"),
    half=Phrase(r"\bh([12])\b|\b(first|second|[12])(?:st|nd)? half"),
    ordinals={"first": 1, "second": 2, "third": 3, "fourth": 4, "last": 4},
    open_period=any_word(
        r"""fiscal|financial year|fy\d*|(?:academic|school|tax) year|season|since|before|after|until|till|as of
|by the end
|ytd|to date|so far|week\w*|days?|prior|previous|preceding|following|ending|ended|early|late|mid|end of|start of
|spring|summer|autumn|fall|winter|holiday\w*|black friday|christmas|forecast|predict\w*"""
    ),
)
