clinic:
  description: See a vet at the animal clinic
  slots:
    vet: {description: name of the vet, examples: [Dr Ash, Dr Birch, Dr Cedar]}
    animal:
      description: kind of animal
      values: [dog, cat, rabbit]
      synonyms: {dog: [puppy], cat: [kitten], rabbit: [bunny]}
      ask: What kind of animal is it?
    fee: {description: fee for a visit, type: money}
    day: {description: day of the visit, type: date, ask: "Which day would you like to come?"}
    time: {description: time of the visit, type: time, ask: "What time would you like?"}
    owner: {description: name of the owner, examples: [Ana Ruiz, Tom], ask: "What is your name?"}
    reference: {description: reference of the visit, examples: [V12], ask: "What is the visit's reference?"}
  intents:
    find_vet: {description: find a vet, required: [animal]}
    book_visit:
      description: book a visit
      required: [vet, day, time, owner]
      transactional: true
      results: [reference]
      examples: [make an appointment, book an appointment]
    cancel_visit: {description: cancel a visit, required: [reference, owner], transactional: true}
  replies:
    greeting: Hello, this is the animal clinic.
    offer: I can suggest {row}. Would that suit you?
