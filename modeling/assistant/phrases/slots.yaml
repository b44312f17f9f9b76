# Ways to give a slot its value, {v}. `ROLE` is a phrase that follows a request, and `ROLE_sentence` stands alone.
# {label} names the slot, and {things} is what it counts or is a kind of.
named:
  - "{label} {v}"
  - "{label}: {v}"
  - with {v} as the {label}
  - with (the|a) {label} (of|being|set to) {v}
  - "{v} for the {label}"
named_sentence:
  - (the|my|our|) {label} (is|is|will be|should be|would be|needs to be) {v}
  - (for|as for|as) the {label}, (<want>|let's say|put|make it|) {v}
  - (set|make|put) the {label} (to|as|) {v}
  - "{v} (is|will be|would be) the {label}"
  - (use|<want>) {v} (as|for) the {label}

date: ["on {v}", "for {v}", "{v}"]
date_sentence:
  - (it's|it is|it'll be|this is|it would be) (for|on) {v}
  - (<want> it|we need it|I'm free|we're coming|I can come|we'll be there|I'm going) (on|) {v}
  - "{v} (works|suits me|would be good|is best|is the day|if possible)"
start_date: ["(from|starting|starting on|beginning|starting from) {v}", "(on|for|) {v}", "{action} (on|) {v}"]
start_date_sentence: ["<date_sentence>", "(we|I) (start|begin|need it from|want it from) {v}", "(I'm|we're|I'll be) {action} (on|) {v}"]
end_date: ["(until|till|through|up to|ending|ending on|through to) {v}", "(until|till) {v}", "{action} (on|) {v}", "{action} {v}"]
end_date_sentence: ["(<want> it|we need it|it's|we'll keep it) (until|till) {v}", "(I'm|we're|I'll be) {action} (on|) {v}", "the last day (is|will be) {v}"]

time: ["at {v}", "at {v}", "(for|around|at about|at around) {v}", "{v}"]
time_sentence: ["(<want> it|we'll come|I can be there|make it|let's do it|it should be) (at|for|around) {v}", "{v} (works|suits us|would be ideal|is good for me)"]
start_time: ["(from|starting at|starting|at) {v}", "{action} at {v}"]
start_time_sentence: ["(we|I|it should) (start|begin) at {v}", "<time_sentence>"]
end_time: ["(until|till|ending at|finishing at|up to) {v}", "{action} at {v}"]
end_time_sentence: ["(we|I|it should) (finish|end|be done) (at|by) {v}", "<want> it until {v}"]
leaving_time: ["(leaving|departing|to leave|that leaves|setting off|picking up|pickup) (at|after|around|) {v}", "(at|after) {v}"]
leaving_time_sentence:
  - (<want_to>|I have to|it should|we must) (leave|depart|set off|head out|be picked up|go) (at|after|sometime after|around|by) {v}
  - (pick me up|collect us|I'll be ready) (at|after) {v}
  - I (can't|cannot|don't want to) (leave|go) (until|before|until after|earlier than) {v}
arrival_time: ["(arriving|to arrive|that arrives|getting in|getting there|that gets me there|to be there) (by|by|before|at|no later than) {v}", "by {v}"]
arrival_time_sentence:
  - (<want_to>|I have to|it should|we must|it needs to) (arrive|get there|be there|get in|make it there) (by|by|before|at|no later than|around) {v}
  - (get me there|drop me off|I'm due there|my meeting there is) (by|at) {v}
  - "{v} is the latest I can (arrive|get there)"
earliest: ["(after|from|no earlier than|not before|any time after|later than) {v}", "{v} (or later|at the earliest|onwards)"]
earliest_sentence: ["(it has to be|it should be|I'm only free|anything) after {v}", "I can't (do|make it|come) before {v}"]
latest: ["(before|by|no later than|not after|earlier than) {v}", "{v} (or earlier|at the latest)"]
latest_sentence: ["(it has to be|it should be|I need it|anything) (before|by) {v}", "I can't (do|make it) after {v}"]
period: ["for {v}", "(lasting|for about|) {v}"]
period_sentence: ["(<want> it|we need it|it's|it will be|we're there) for {v}", "{v} (should do|is enough|will be plenty)"]

count: ["(for|with|) {v} {things}", "{v} {things}"]
count_sentence: ["(<want>|we need|we'll take|it's|there are|we have|make it|it will be|put down) {v} {things}", "{v} {things} (should do|in all|in total|will be enough)"]
people: ["for {v}", "(for|) {v} (people|persons|guests|adults|ppl)", "(for|) {v} people", "(for|) {v} of us", "for a (party|group) of {v}", "<count>"]
people_sentence:
  - (there are|there will be|there'll be|there's|it's|it's just) {v} of us
  - (we are|we're|we'll be) (a party of|a group of|a family of|) {v}
  - "{v} (people|of us) (are coming|will be going|in total|altogether)"
  - (it's|it is|that's|this is) for {v} (people|)
  - <count_sentence>
party: ["for {v}"]
party_sentence: ["(it's|it is|it will be|it's for|only) {v}"]
one_person: [just me, myself, just myself]
two_people: ["me and my (wife|husband|partner|friend|son|mum)", "my (wife|husband|partner|friend) and I"]
stars: ["(with|rated|that has) {v} stars", "with a {v}( |-)star rating", "with a (star|) rating of {v}"]
stars_sentence: ["it (should|must|needs to) (have {v} stars|be {v} star|be rated {v} stars|have a star rating of {v})", "<want> {v} stars"]
stars_adjective: ["{v}( |-)star"]
money: ["(for|of|worth|) {v}"]
money_sentence: ["(it's|make it|the amount is|let's do|<want_to> (pay|send|put in)) {v}"]
most: ["(under|below|for under|for less than|up to|at most|no more than|max|within) {v} {things}", "(under|below|for under|for less than|up to|at most|no more than|max|within) {v}", "{v} (or less|max|at most|tops)"]
most_sentence: ["(my limit is|keep it under|nothing over|I can go up to|I can't go above|it has to be under) {v}"]
budget: ["<most>", "(on|with) a budget of {v}", "(that costs|costing) (less than|under|at most) {v}"]
budget_sentence: ["<most_sentence>", "(my budget is|I can spend|I can afford|I've only got|I don't want to (pay|spend) more than) {v}"]
least: ["(with at least|at least|over|no less than|minimum|for at least) {v} {things}", "(at least|over|above|minimum) {v}", "{v} or more"]
least_sentence: ["(<want>|it must have|it needs) at least {v} {things}", "(nothing under|it has to be at least) {v}"]

name: ["(at|with|at|from|) {v}"]
name_sentence: ["(<want>|let's go with|I'll take|I was thinking of|I prefer|we like|go for|try) {v}", "(it's|it is|the one) called {v}", "the name is {v}"]
category: ["{v}", "(something|preferably|ideally|maybe|that is|that's) {v}", "(for|with) {v}", "{v} {things}"]
category_sentence:
  - (<want>|I prefer|I'd prefer|I fancy|I was thinking|let's try|let's go with|we're after|I'm interested in|I feel like) (something|a|) {v}
  - (it should be|it has to be|make it|it's|it needs to be) (a|) {v}
  - (<want>|I prefer|I'm in the mood for|it should have) {v} {things}
  - "{v} (would be nice|sounds good|is best|if you have it|if possible)"
  - (do you have|is there|have you got) (anything|something|a) {v}
category_adjective: ["{v}"]
price_range: ["in the {v} (price range|range|price bracket)", "(that is|that's|something|preferably) {v}", "with {v} prices"]
price_range_sentence: ["(it should be|<want> something|keep it|I prefer something) ({v}|in the {v} price range)", "<category_sentence>"]
price_range_adjective: ["{v}"]
area: ["in (the|) {v}", "(in|on) the {v} (side|part of town|area|side of town|end)", "(near|around|located in|somewhere in) (the|) {v}"]
area_sentence: ["(it should be|I'm|we're staying|<want> something|I live|I'd prefer to be|it needs to be|look) (in|near|around) (the|) {v}"]
city: ["in {v}", "(in|near|around|located in|somewhere in) {v}", "in the {v} area"]
city_sentence: ["(it should be|I'm|we're staying|<want> something|I live|I'll be|search|look) (in|near|around) {v}", "(I'm|we're) (visiting|going to|heading to) {v}"]
place: ["(at|in|near) {v}"]
place_sentence: ["(I'm|we're|it's|I'll be) (at|in) {v}"]
address: ["(at|to|for) {v}"]
address_sentence: ["(I live at|I'm at|we're at|send it to|come to|my address is|it's going to) {v}"]
origin: ["from {v}", "from {v}", "(leaving|departing|starting|going|coming) from {v}", "(out of|leaving|departing|that leaves|that departs from|picking up at) {v}"]
origin_sentence:
  - (I'm|we're|I'll be|I will be) (leaving|departing|coming|starting|travelling|setting off) from {v}
  - (<want_to>|it should) (leave|depart|start|go) (from|from|out of|) {v}
  - (pick me up|collect us|<want_to> be picked up) (at|from|outside) {v}
  - (I'm at|I'm in|we start in|take it from) {v}
destination: ["to {v}", "to {v}", "(going|heading|headed|travelling|that goes|to go|to get|over) to {v}", "(into|arriving in|arriving at|bound for) {v}"]
destination_sentence:
  - (I'm|we're|I'll be|I will be) (going|heading|headed|travelling|off) to {v}
  - (<want_to>|it should) (go to|get to|arrive in|arrive at|end up in|reach) {v}
  - (take me to|drop me at|drop us off at|my destination is|it goes to) {v}
person: ["(under|under the name|in the name of|for|name|name's) {v}"]
person_sentence: ["(my name is|my name's|I'm|I am|this is|the name is|put it under|you can put it under|it's for|call me) {v}", "{v} (here|is the name|speaking)"]
recipient: ["(to|for) {v}"]
recipient_sentence: ["(it's for|it goes to|send it to|it's going to|make it out to) {v}"]
email: ["(email|to|at|) {v}"]
email_sentence: ["(my email is|email me at|write to|you can reach me at|send it to) {v}"]
phone: ["(phone|on|tel|) {v}"]
phone_sentence: ["(my number is|call me on|you can reach me on|my mobile is|ring) {v}"]
code: ["(number|reference|ref|code|) {v}", "{things} {v}"]
code_sentence: ["(the number is|my reference is|the code is|it's|it's number) {v}"]
note: ["(because|as|saying|-) {v}"]
note_sentence: ["(the problem is|the thing is|it's because|just put|note that|) {v}"]

with: ["(with|including|plus|that has|that includes|that offers|and) (||free) {things}", "with {things}", "{things} (too|included|as well|needed|yes)"]
with_sentence: ["(<want>|we need|we'll need|I do need|add|include|it should have|it must include|throw in|I'll take) (||free) {things}", "{things} (would be great|is a must|is important|please)"]
without: ["(without|no|with no|minus|but no|without any) {things}", "{things} not (needed|required)"]
without_sentence: ["(I don't need|we don't want|no need for|skip the|leave out the|we won't need|it shouldn't have|we can do without|drop the) {things}"]
quality: ["{things}", "(that is|that's|and make it) {things}"]
quality_sentence: ["(it should be|it's|make it|it has to be|<want> it) {things}"]
lacking: ["(not|that isn't|non) {things}"]
lacking_sentence: ["(it's not|it shouldn't be|it needn't be|don't make it) {things}"]

same: ["(on|for|in|with|) the same {label}", "(for|in|on) the same {label} as (before|the {service}|my {service} booking)"]
any: ["(any|whatever|in any|with any) {label}"]
any_sentence:
  - (I don't (care|mind) about|I'm not (fussed|bothered|picky) about|I have no preference (on|for|about)|I'm flexible on) the {label}
  - (the|) {label} (doesn't matter|does not matter|isn't important|is not an issue|is up to you|makes no difference)
  - any {label} (is fine|will do|works|is ok)
any_answer:
  - (I don't (care|mind)|I'm not (fussed|bothered|picky)|no preference|I have no preference|I'm easy|not really bothered)
  - (it|that|) (doesn't matter|does not matter|makes no difference|really doesn't matter)
  - (any|anything|either|whatever|whichever|anywhere|any of them) (is fine|will do|works|you like|you recommend|)
  - (you choose|up to you|surprise me|you pick|all the same to me|I'm open to anything)
  - <any_sentence>

# Two slots at once.
span: ["from {v} to {w}", "{v} to {w}", "(from|) {v} (until|till|through|-) {w}", "between {v} and {w}"]
route: ["from {v} to {w}", "{v} to {w}", "to {w} from {v}", "(leaving|departing) (from|) {v} (for|and going to|and arriving in|heading to) {w}"]
