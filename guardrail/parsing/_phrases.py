"""The stock phrases that assert nothing. They match lowercase text without markup or final punctuation."""

from guardrail._text.patterns import pattern

_SUPPLIED = r"(?:provided|given|supplied|available|retrieved|attached|above|cited|shared|relevant|search|source)"
_DOCUMENTS = (
    rf"(?:(?:the|these|those|this|your|my|any of the|either|any) )?(?:{_SUPPLIED} ){{0,2}}"
    r"(?:documents?|documentation|docs|sources?|contexts?|evidence|passages?|texts?|excerpts?|materials?|information"
    r"|snippets?|search results|knowledge base)(?: \d+(?:(?:,| and| or|, and) \d+)*)?"
    rf"(?: (?:(?:that )?(?:you(?:'ve| have)? |i was |i have |were |was )?{_SUPPLIED}|i have|at hand)(?: to me| here)?)?"
)
_BASIS = (
    r"(?:based(?: solely| only)? on|according to|from|in|within|using|with|given|after reviewing) "
    rf"(?:(?:the )?information (?:provided |given )?in )?{_DOCUMENTS}"
)
_END = r"(?=\s*(?:$|[,;:!.—–-]|(?:but|and|so|that|as|because|since)\b))"
_ADVERB = r"(?:\w+ly |also |just )?"
_NOT = r"(?:n't| not)"
_MORE = r"(?:any |some )?(?:more |further |other |additional |follow-up )?"
_WANTS = (
    rf"(?:you(?: have| need| want| require| would like|'d like)|there(?:'s| is| are)) (?:{_MORE}(?:questions?|help"
    r"|details?|information|info|clarification|assistance|concerns)(?: or (?:need )?(?:more |further )?\w+)?"
    r"|anything (?:else|more|further)(?: i can (?:help|assist)(?: you)? with| you(?: need|'d like to know))?"
    r"|to know (?:more|anything else)|me to (?:elaborate|expand|clarify|continue|explain(?: further)?)|more)"
    r"(?: (?:about|on|with) (?:this|that|it|these|any of (?:this|these)(?: \w+)?|this topic))?"
)
_OFFER = (
    r"(?:please |just )?(?:let me know|(?:feel free|do(?:n't| not) hesitate) to (?:ask(?: me)?|reach out|let me know)"
    r"(?: (?:any |more |other |further )+questions| anything(?: else)?)?|ask away|just ask)"
)

FILLER = pattern(
    r"(?:however|unfortunately|sadly|regrettably|also|additionally|furthermore|moreover|therefore|thus|so|but|and|well"
    r"|otherwise|as such|as a result|that said|beyond that|in short|in summary|in conclusion|overall|because|since|as"
    r"|(?:please )?note(?: that)?|it(?:'s| is) (?:important to note|worth noting) that|it (?:seems|appears)(?: that)?"
    rf"|i(?:'m| am) afraid(?: that)?|just to (?:clarify|confirm|be sure)|to clarify|leider|malheureusement|aber|mais"
    rf"|pero|lamentablemente|{_BASIS})\b"
)

COURTESY = pattern(
    r"(?:sure(?: thing)?|of course|certainly|okay|ok|alright|all right|got it|understood|no problem|great|perfect"
    r"|absolutely(?=,)|(?:hello|hi|hey)(?: there| again)?|greetings|welcome(?: back)?|good (?:morning|afternoon"
    r"|evening|day|luck)|goodbye|bye|take care|cheers|(?:best|kind|warm) (?:regards|wishes)|my pleasure"
    r"|have a (?:great|good|nice|wonderful|lovely) (?:day|one|evening|weekend|trip)|you(?:'re| are) (?:very )?welcome"
    r"|(?:many )?thanks?(?: you)?(?: (?:so|very) much)?(?: for (?:asking|waiting|reaching out|getting in touch"
    r"|clarifying|(?:your|the) (?:question|patience|message|clarification|interest|understanding)))?"
    r"|(?:(?:that|this)(?:'s| is) an? |what an? )?(?:very |really )?(?:great|good|excellent|interesting|fair) question"
    r"|(?:i(?:'m| am) )?(?:very |so |really )?sorry(?: about that| to hear that| for (?:the|any) \w+)?"
    r"|(?:i apologi[sz]e|(?:my )?apologies)(?: for (?:the|any) \w+)?|i understand(?: your \w+)?|i see"
    r"|(?:i(?:'m| am|'d be| would be|'ll be| will be) )?(?:always )?(?:happy|glad|here) (?:to|i could)"
    r" (?:help|assist|explain|clarify)"
    r"(?: you)?(?: with (?:that|this|it|anything else|your questions?))?(?: further)?"
    r"|i can (?:certainly |definitely )?(?:help|assist)(?: you)?(?: with (?:that|this|it))?"
    r"|(?:i )?hope (?:this|that|it)(?: information| answer| summary| explanation| overview)? (?:helps(?: you)?|helped"
    r"|(?:is|was) (?:helpful|useful)|answers your question|clarifies things|clears (?:it|things) up|makes sense)"
    rf"|{_OFFER}(?: if {_WANTS})?|if {_WANTS}"
    r"|(?:let me|i(?:'ll| will)) (?:check|explain|see|help|summari[sz]e"
    r"|look (?:that|this|it) up|look into (?:that|this|it)|break (?:it|this|that) down|find out|search|take a look)"
    rf"(?: that| this| it| {_DOCUMENTS})?(?: for you)?|(?:one|just a) (?:moment|second)(?:,? please)?"
    r"|here(?:'s| is) (?:what i found|(?:the|an?|my|your) (?:short |quick |brief )?(?:answer|summary|overview))"
    r"|here you (?:go|are)|hallo|guten (?:tag|morgen)|gerne?|natürlich|danke|vielen dank|(?:es )?tut mir leid"
    r"|ich hoffe,? (?:das|dies) hilft(?: ihnen| dir)?(?: weiter)?|bonjour|salut|bien sûr|merci|(?:je suis )?désolée?"
    r"|j'espère que cela (?:vous )?aide(?:ra)?|hola|buenos días|claro|por supuesto|gracias|lo siento"
    rf"|espero que (?:esto )?(?:te |le )?(?:ayude|sirva)"
    rf"|你好|您好|好的|谢谢|抱歉|こんにちは|नमस्ते|привет|здравствуйте){_END}"
)

# Each of the next three is followed by a topic, which must itself assert nothing.
REQUEST = pattern(
    rf"(?:{_OFFER} (?:if (?:you(?: have| need| want|'d like| would like)|i can)|which|what|whether|how)"
    rf"|{_OFFER} if (?:this|that|it) (?:helps|answers your question|works|makes sense|is (?:clear|helpful))"
    r"|(?:please|kindly) (?:clarify|specify|rephrase|tell me|provide|share)"
    r"|if you (?:have (?:any )?(?:\w+ )?questions|(?:need|would like|'d like|want) (?:more|any|further|help))"
    r"|i(?: have|'ve)? (?:searched|looked|checked)(?: the web| through)?(?= for| the| your)"
    r"|if you (?:can |could )?(?:provide|share|tell me|clarify)|i(?:'m| am) not sure (?=wh\w+ .*you)"
    r"|i (?:need|would need|'d need) more (?:details?|information|context)"
    r"|(?:let me|i(?:'ll| will)) (?:check|look up|look for|search for|search|fetch|retrieve|find))\b"
)

REFERRAL = pattern(
    r"(?:for (?:more|further) (?:details|information|help), )?"
    r"(?:please|you (?:may|might) (?:want|wish|need) to|i (?:would )?(?:recommend|suggest)) "
    r"(?:consult|contact|check|ask|refer|reach|try)(?:r?ing)?\b"
)

GAP = pattern(
    rf"(?:{_DOCUMENTS} {_ADVERB}(?:(?:do|does|did){_NOT} {_ADVERB}(?:(?:seem|appear) to )?(?:say|mention|contain"
    r"|include|provide|specify|state|address|cover|discuss|describe|indicate|give|offer|list|explain|answer|detail"
    r"|have|tell|clarify|reveal|identify|show|name|define|go into)|(?:is|are) (?:silent|unclear|insufficient"
    r"|not (?:enough|sufficient|clear))|(?:says?|mentions?|contains?|includes?|provides?|gives?|offers?|ha(?:s|ve)"
    r"|makes?) (?:no|nothing|insufficient)|lacks?|never (?:says?|mentions?)|fails? to (?:say|mention|specify))"
    rf"|(?:none of|neither of|nothing in) {_DOCUMENTS} {_ADVERB}(?:says?|mentions?|contains?|includes?|provides?"
    r"|specif(?:y|ies)|states?|address(?:es)?|covers?|discuss(?:es)?|answers?|indicates?|explains?|describes?)"
    rf"|(?:i(?: {_ADVERB}(?:cannot|can't|can not|could{_NOT}|did{_NOT}|do{_NOT})|(?:'m| am| was) {_ADVERB}(?:unable"
    rf"|not able) to| wasn't able to)|unable to|it(?:'s| is) (?:not possible|impossible|unable) to) {_ADVERB}"
    r"(?:answer|find|determine|say|tell|confirm|verify|locate|know|see|help|assist|provide|give"
    r"|have(?= (?:\w+ ){0,3}(?:information|details?|data|context|evidence|access|answer)))"
    r"|i (?:have|found|see) (?:no|nothing)(?= (?:\w+ )?(?:information|details|mention|evidence|about|in|on))"
    r"|i(?:'m| am) not (?:sure|certain)"
    rf"|(?:there(?:'s| is| are| was)(?: no| not enough|n't enough|n't any| insufficient)|no|not enough|insufficient)"
    r" (?:(?:specific|relevant|further|explicit|direct|other|additional|such|clear) )?(?:information|mention|details"
    r"|answer)(?:(?: (?:is|was|are|were))? (?:available|provided|given|found))?"
    r"(?=$|[,;.]| (?:about|on|of|regarding|concerning|in|to|for|as|here|with)\b)"
    rf"|it(?:'s| is) (?:unclear|not (?:clear|stated|specified|mentioned)) (?:from|in) {_DOCUMENTS}"
    rf"|there(?:'s| is| are) (?:nothing|no(?: [\w-]+){{1,4}}) in {_DOCUMENTS}"
    r"|(?:die|den) (?:\w+ )?(?:dokumente|quellen|unterlagen) (?:enthalten|nennen|erwähnen|sagen|geben|machen)"
    r" (?:\w+ ){0,2}(?:keine|nichts|nicht)|ich kann (?:\w+ ){0,9}nicht beantworten"
    r"|les (?:documents|sources)(?: \w+)? (?:ne |n')\w+ (?:pas|rien|aucune?)|je ne (?:peux pas répondre|sais pas)"
    r"|(?:los documentos|las fuentes)(?: \w+)? no (?:mencionan|contienen|dicen|indican|incluyen|especifican)"
    r"|no puedo responder)\b"
)

PASSIVE_GAP = pattern(
    rf"no (?:[\w-]+ ){{1,8}}(?:is|are|was|were) (?:given|mentioned|provided|listed|stated|specified) in {_DOCUMENTS}\b"
    rf"|(?P<topic>[^,;:]{{0,120}}?)(?:(?:\bis|\bare|\bwas|\bwere|'s){_NOT}|^not|^none|\bcannot be|\bcould not be) "
    rf"{_ADVERB}(?:(?:mentioned|specified|stated|covered|addressed|provided|available|included|found|given|discussed"
    rf"|described|listed|answered|determined|clear|present) )?(?:(?:in|by|from|within|based on) {_DOCUMENTS})\b"
    rf"|(?:this|that|the) (?:information|detail) (?:is|was){_NOT} (?:available|provided|given|specified|mentioned)\b"
)

TOPIC_END = pattern(
    r"\s*(?:[;:!—–(]|\.\s| - |,? \b(?:but|however|although|though|because|since|yet|whereas|except|therefore|aber"
    r"|jedoch|mais|pero|aunque|sino)\b|, (?:and (?=\w+ )|so|which|who|as|while|given|it|they|i|please|feel|let|only)\b"
    r"| so | and (?:i|it|they|there|remember|note)\b|$)"
)

QUESTION_OPENER = pattern(
    r"¿|(?:(?:for|in|on|about|to|from|at|with) )?(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|do"
    r"|does|did|can|could|would|will|should|shall|may|have|has|any|anything|want|need|or|you mean|wie|welche\w*|wer"
    r"|wann|wo|warum|möchten|möchtest|meinen|meinst|können|kannst|kann|haben|hast|soll|que|quel\w*|qui|quand|où"
    r"|comment|pourquoi|de quel\w*|est-ce|\w+-(?:vous|tu|je)|qué|cuál\w*|cómo|как\w*|что)\b|.{0,24}(?:吗|呢|か|什么|哪)"
)

LOADED_QUESTION = pattern(
    r"\b(?:(?:did|do)(?:n't)? you (?:\w+ )?(?:know|realis|realiz|hear|notice)|aware|(?:have|had) you heard|believe"
    r"|given that|now that|considering|since|because|although|even though|despite|the fact|wussten|wusstest|saviez"
    r"|savez-vous que|sabías|sabía|(?:know|note|remember|mention|true|surprising|great) that)|知道"
    r"|[;—]|, (?:which|who|where|as|it|they|but|and (?:it|they|the))\b"
    r"|^why (?:is|are|was|were|did|does|do|has|not) (?!you)"
)

POINTER = pattern(
    r"(?:here(?:'s| is| are)|below (?:is|are)|(?:the following|these|this) (?:is|are)|there (?:is|are)(?= (?:several"
    r"|a few|a number|many|some|various|multiple|different|two|three|four|five|six|seven|\d\b))"
    rf"|i(?: have|'ve)? found|{_DOCUMENTS} (?:\w+ly )?(?:says?|states?|lists?|mentions?|describes?|shows?|gives?"
    r"|provides?|notes?|indicates?|suggests?|outlines?|explains?|identif(?:y|ies))|(?:you can |please )?(?:follow|see"
    r"|consider|try|use|take|do|note|run)(?= (?:these|the following|this|the steps))|hier (?:ist|sind)|voici"
    r"|aquí (?:está|están|tienes?))\b"
)

OPEN_PREDICATE = pattern(
    r"\b(?:(?:(?:can|may|might|will|should|must|not|cannot|do|does|also|typically|generally|usually|often"
    r"|mainly) ){0,4}"
    r"(?:be to|is|are|was|were|be"
    r"|includes?|included|involves?|contains?|comprises?|consists? of|covers?|offers?|provides?|requires?|needs?"
    r"|ha(?:s|ve)|appl(?:y|ies)|works?|states?|says?|reads?|shows?|lists?|supports?|depends? on|can|must|should"
    r"|differs?|need to|have to|follow|do|use|sind|lauten|gelten|umfasst|sont|comprend|son|incluyen?)"
    r"(?: (?:as follows|like this|(?:listed |shown |summari[sz]ed |described |outlined )?below|folgende|wie folgt"
    r"|les suivante?s|l[oa]s siguientes|(?:in |for )?(?:the following|these|several|a few|some|various|multiple|two"
    r"|three|four|five)(?: [\w-]+){0,3}))?)(?:,? (?:including|such as|namely))?$"
)
