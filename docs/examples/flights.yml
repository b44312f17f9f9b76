version: "3.1"
nlu:
- intent: book_flight
  examples: |
    - I need a flight to [Oslo](city)
    - fly me to [NYC](city) [tomorrow](date)
    - book a seat to [Lisbon](city) on [Friday](date)
    - any planes going to [the smoke]{"entity": "city", "value": "London"}?
    - get me a ticket for [Monday](date)
- intent: cancel_flight
  examples: |
    - cancel my flight to [Madrid](city)
    - I am not going to [Rome](city) after all
    - drop the booking for [12 March](date)
    - please call off my trip
- intent: baggage
  examples: |
    - how many bags can I bring?
    - my suitcase never arrived in [Dublin](city)
    - is hand luggage free?
- synonym: New York
  examples: |
    - NYC
    - the big apple
- lookup: city
  examples: |
    - Bergen
    - Buenos Aires
    - Cape Town
    - New York
    - Nice
    - Rio de Janeiro
