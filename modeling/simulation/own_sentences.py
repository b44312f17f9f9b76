"""A small set of sentences written for this package. They serve where no corpus can be had, or none of its fits.

Every gap is one of `Sentence`'s, or `{noun}` and `{value}` for any slot, or `{phrases}` for the phrases of some values.
"""

# What is said of a value inside a sentence, by its role.
PHRASES = {
    "origin": ("from {value}", "starting from {value}"),
    "destination": ("to {value}", "going to {value}"),
    "leave_after": ("leaving after {value}", "departing some time after {value}"),
    "leave_at": ("leaving at {value}", "with a pick-up at {value}"),
    "arrive_by": ("arriving by {value}", "getting there by {value}"),
    "time": ("at {value}",),
    "date": ("on {value}", "for {value}"),
    "end_date": ("until {value}",),
    "people": ("for {value} people", "for a party of {value}"),
    "nights": ("for {value} nights",),
    "stars": ("with {value} stars", "rated {value} stars"),
    "count": ("with {value}",),
    "quarter": ("in the {value}", "somewhere in the {value}"),
    "place": ("in {value}",),
    "price_range": ("in the {value} price range",),
    "flag": ("with {value}",),
}
WITHOUT = ("without {value}", "with no {value}")
BOUNDS = {
    ("lower", False): "The {noun} has to be at least {value}.",
    ("upper", False): "The {noun} has to be at most {value}.",
    ("lower", True): "The {noun} has to be after {value}.",
    ("upper", True): "The {noun} has to be before {value}.",
}
# Whole sentences for a value that has no phrase, by its role.
STATEMENTS = {
    "name": ("The one I have in mind is {value}.", "It goes by the name of {value}.", "I am thinking of {value}."),
    "person": ("It should go under the name {value}.", "The name to put down is {value}.", "My name's {value}."),
    "category": ("The {noun} I am after is {value}.", "As for the {noun}, I fancy {value}."),
    "other": ("The {noun} would be {value}.", "As for the {noun}, put {value}.", "I need the {noun} to be {value}."),
}
SENTENCES = {
    "begin": (
        "Good morning, I was hoping to {task}.",
        "Would you be able to help me {task}?",
        "The reason I am writing is to {task}.",
        "I've been meaning to {task}.",
        "I could do with some help to {task}.",
    ),
    "inform": ("I'd want that {phrases}.", "It would be {phrases}.", "Ideally {phrases}.", "That's {phrases}, please."),
    "answer": ("{value}", "{value}, if you would.", "That'd be {value}.", "We could say {value}."),
    "correct": ("No, that's not quite it.", "No, hold on a moment.", "Not like that, sorry."),
    "change": ("I have had second thoughts.", "Let me change one thing.", "Sorry, slight change of plan."),
    "any": (
        "I have no strong feelings about the {noun}.",
        "Any {noun} would suit me.",
        "I don't mind about the {noun}.",
    ),
    "ask": ("Could you let me have the {asked}?", "What would the {asked} be?", "Do you happen to know the {asked}?"),
    "ask_flag": ("Would it have {asked}, do you know?", "Do they offer {asked}?"),
    "about": ("I am asking about {value}.",),
    "confirm": ("Yes, that's all correct.", "Yes, do go ahead.", "That's spot on, thanks.", "Yep, all good."),
    "accept": ("Yes, please do.", "Yes, I would, thanks."),
    "decline": ("No, not for the moment.", "No thanks, not today."),
    "select": ("That one would suit me.", "That will do nicely.", "I like the look of that."),
    "another": ("Have you got a different one?", "Is there another you could suggest?"),
    "suggest": ("Which one would you suggest?", "Could you recommend one?"),
    "withdraw": ("No, I have changed my mind. Please don't go ahead.", "No, forget it, I don't want it after all."),
    "goodbye": ("That's everything, thanks. Goodbye.", "Many thanks, bye for now."),
}
# For a slot that asks for someone's name and has no examples.
PEOPLE = ("Priya Nair", "Owen Hughes", "Marta Kowalska", "Daniel Okafor", "Lucy Tran", "Hamish")
