# Whole turns. {task} follows "to", {thing} is its object, and {details} is a run of the phrases in slots.yaml.
want: ["I (want|need|would like)", "(I'd|we'd) (like|love)", "(I'm|I am|we're) (looking for|after|hoping for)", "(can|could|may) I (have|get)", "(we need|we want|give me|get me|I'll need|need)"]
want_to:
  - ((I|we) (want|need|would like|have|wish)|I was hoping|I am trying) to
  - (I'd|we'd) (like|love|prefer) to
  - (I'm|we're) (looking|hoping|trying|planning|going) to
  - (I wanna|need to|want to|I gotta|I should|let's|I must)
ask_to:
  - (can|could|would|will) you (please|help me|help me to|just|)
  - (can|could|may) (I|we)
  - (is it possible to|would it be possible to|any chance I could|how do I|am I able to|do you think you could)
request:
  - <want_to> {task} {details}(.|.| please.|)
  - <ask_to> {task} {details}(?|?|, please?)
  - (please|help me|just|||) {task} {details}(.| please|)
  - (I was wondering if I could|I'm calling to|I need your help to|it would be great if you could) {task} {details}.
  - "{details}, (<want_to>|<ask_to>|please) {task}."
  - <want_to> {task}(.|,|:| -) {details}
plain_request:
  - <want_to> {task}(.| please.|)
  - <ask_to> {task}(?|, please?| for me?)
  - (please|help me|||) {task}(.| please| for me|)
wish:
  - <want> {thing} {details}(.| please.|)
  - <want> {thing} {details}.
  - (looking for|after|need|||) {thing} {details}(.|?| please|)
  - (do you have|is there|have you got|are there|any chance of|can you recommend|what about|can you do) {thing} {details}?
plain_wish:
  - <want> {thing}(.| please.|)
  - (looking for|need||) {thing}(.|?| please|)
  - (do you have|is there|have you got|can you recommend|can you suggest|can you help me with) {thing}?
about_name:
  - (<want>|can you give me|do you have) (some|) (information|info|details) (on|about|for) {v}
  - (tell me about|do you know|have you heard of|I'm looking for|I'm trying to find|look up|what can you tell me about) {v}
  - I'm (looking for|interested in|trying to find) {thing} (called|named|by the name of) {v}
one_of: ["a {v}"]
search_verb: [find, find, find me, look for, search for, look up, locate, show me, get, see]
booking_verb: [book, book, book me, reserve, get, arrange, sort out, organise, set up, order, schedule]
cancelling_verb: [cancel, cancel, call off, scrap, drop]
changing_verb: [change, move, reschedule, alter, update]

hello: ["(hi|hello|hey|hi there|good morning|good afternoon|hiya|hello there|evening|excuse me)(,|!|.|)"]
also: ["(also|and|oh and|one more thing|next|now|by the way|while I'm here|before I forget|thanks. Also|great, and)(,|)"]
filler: ["(um|er|hmm|well|ok|okay|so|oh|right|let me see|let's see|ah|sure|yeah)(,|,|...|)"]
# These have numbers, days and names that are no slot's.
ramble:
  - (my|our) (sister|boss|neighbour|friend <first_name>|colleague|dad) (recommended you|told me about you|said to ask here|is visiting).
  - (sorry|apologies), (I'm new to this|long day|I'm in a bit of a rush|I've never done this before|bad signal here).
  - I've been (trying|meaning) to (sort this out|do this|get through) for (ages|<small> days|weeks|<small> hours).
  - it's (my|our|her|his) (birthday|anniversary|first time|day off|<ordinal> birthday) (soon|and I want it to go well|).
  - (I|we) (used you|came|tried this|did this) (last year|<small> years ago|once before|last <weekday>) and (it was great|loved it).
  - (I hope you can help|not sure if this is the right place|quick one for you|the website wasn't working|here's the thing).
  - (we've just moved here|I'm planning a trip|the kids are off school|work has been mad|I'm so excited|plans have changed).
sign_off: ["(thanks|thank you|cheers|thanks a lot|if that's ok|if you can|if possible|that would be great|hope that's ok|ta)(.|!|)"]

answer:
  - "{v}"
  - "{v}"
  - "{v}(.|!|?| please|, please|, thanks| I think| I guess| then| maybe| if possible)"
  - (<filler>|probably|maybe|just|let's say|make it|it's|that would be|how about|I think|say|let's do) {v}
  - "{v} (is fine|would be great|works for me|should do it|sounds good)"
change:
  - (actually|sorry|wait|oh|no|hang on|on second thoughts|oops|no wait|hmm)(,|) (make it|make that|I meant|let's do|change it to|can we do|it's|better make it|let's say|) {new}(| instead| please|.)
  - (can|could) (you|we|I) (change|switch|move) (it|that) to {new}(?| instead?)
  - (how about|what about|try|I'd rather have|I'd prefer|let's try) {new}(| instead| then)(?|.|)
  - (scratch that|my mistake|I've changed my mind|that's wrong|I got that wrong), {new}
  - "{new} (instead|would be better|is better|actually)"
replace:
  - (no,|sorry,|) not {old}(,| but| -|, I said|, I meant) {new}
  - (no,|it's|I said|make it|) {new}(, not| not| instead of| rather than) {old}
  - (change|switch|swap|can you change|move) (it from|) {old} to {new}
  - "{old} (won't work|is no good|is wrong|doesn't suit after all), (make it|try|let's do|how about) {new}"
change_named:
  - (actually,|no,|sorry,|please|can you|) (change|switch|update|set|move) the {label} to {v}
  - (no,|sorry,|wait,|yes but|) the {label} (should be|is|is actually|needs to be|is wrong, it's) {v}
  - (change|switch) the {label} from {old} to {v}
but: ["(actually|sorry|wait|oh|no|no|hang on|almost|not quite|yes but|one change|oh, I forgot)(,|,|.|)", "(no,|sorry,|) (that's wrong|that isn't right|you misheard|there's a mistake|not that)(.|,)"]

agree:
  - (yes|yeah|yep|sure|ok|okay|yes please|please do|go ahead|absolutely|of course|go on then|why not|definitely)(.|!|)
  - (yes|yeah|yep|ok)(,|) (please|go ahead|let's do it|do that|I would|thanks|that'd be great)
confirm: ["<agree>", "(yes,|yep,|) (that's right|that's correct|correct|all good|perfect|looks good|spot on|confirmed|exactly)(.|, thanks|)"]
decline: ["(no|nope|nah|no thanks|no thank you|not now|not yet|not right now|maybe later|no, not at the moment|I'll think about it)(.|)"]
refuse: ["(no|nope|no, that's wrong|that's not right|not quite|no, hold on|that isn't what I said)(.|)"]
say_yes: ["(yes|yes please|yeah|sure|yep|we do|I would|please)"]
say_no: ["(no|no thanks|nope|no need|not this time|we're fine without)"]
like:
  - (that|that one|it|this one) (sounds|looks|seems) (good|great|perfect|fine|lovely|ideal)(.|!|,)
  - (perfect|great|fine|lovely|ok|yes|sure|brilliant|that works|that'll do|sounds good|I'll take it|I like that one)(.|!|,)
it: ["(it|that|that one|it|this one|them|me in|us in)"]
another:
  - (anything|something|what|somewhere) else(?| available?| you have?| please)
  - (is there|do you have|have you got|show me|can you suggest|give me|any) (another|another one|a different one|other options|others|alternatives)(?|)
  - (no,|hmm,|) (not that one|I don't like that one|I've been there|that's not for me)(.|, what else is there?|, next|, any others?)
  - (next|another one|more options|what are the others)(| please|?)
question:
  - (what's|what is|can I (have|get)|could you (tell|give) me|do you (know|have)|may I ask|and|what about) (the|their|its) {label}(?|, please?|)
  - (I need|I'd like|I just need|tell me|give me|please send me|I'd like to know) (the|their|its) {label}(.| please| as well)
  - "{label}(?| please)"
two_questions:
  - (what's|what are|can I (have|get)|could you (tell|give) me|I need|please give me|just) (the|their|its) {label} and (the|) {other}(?|, please?|.)
and_question: ["(and|also,|) (I'll need|I need|can I get|please send me|let me know|could you give me|what's) the {label}(.| too.|, please.)"]
ask_money: ["how much (is it|does it cost|is that|do they charge|will that be)?", "what (does it cost|do they charge|will it set me back)?"]
ask_address: ["where (is it|are they|is that|exactly is it|can I find them)?"]
ask_phone: ["(what's their number|how can I call them|is there a number I can ring|how do I contact them)?"]
ask_period: ["how long (is it|does it take|does it last|will it be)?"]
ask_leaving_time: ["(when|what time) does it (leave|depart|go)?"]
ask_arrival_time: ["(when|what time) (does it|will I) (arrive|get in|get there)?"]
ask_with: ["(does it have|do they have|is there|do they offer|does that include|does it come with) {things}?"]
ask_whether: ["(is it|is that|is that one|are they) {v}?"]
off_topic:
  - (what's the weather like|will it rain) (today|tomorrow|on <weekday>|in <town>)?
  - (who won|did you see) the (game|match|election) (last night|on <weekday>|yesterday)?
  - (are you a (robot|real person|human)|what's your name|how are you|who made you|do you like your job|how old are you)?
  - (tell me a joke|sing me a song|write me a poem|what's <digit> times <digit>|what's the capital of Peru|what time is it)
  - is it (safe|suitable|any good|ok) for (children|a nut allergy|a <digit> year old|beginners|my grandmother)?
  - (hold on|one moment|give me <small> minutes|let me check|let me ask <first_name>|sorry, what|hmm|I'm not sure|lol|asdf)
  - (what can you do|help|how does this work|what are my options|can you repeat that)(?|)
  - <ramble>
drop: ["(actually,|oh,|sorry,|) (never mind|forget it|forget about it|leave it|don't bother|I don't want it any more|let's not|stop)(.|, thanks|)"]
goodbye:
  - (no,|no thanks,|nope,|great,|) (that's all|that's everything|that's it|nothing else|I'm all set|we're done)(.|, thanks|, bye| for today)
  - (thanks|thank you|cheers|thanks for your help)(,|.) (bye|goodbye|have a good day|see you)
