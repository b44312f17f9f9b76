bikes:
  description: Hire a bicycle
  table: bikes.csv
  slots:
    shop: name of the hire shop
    area: part of town
    kind: {description: kind of bicycle, synonyms: {electric: [e-bike]}}
    phone: phone number of the shop
    budget: {description: most that a day's hire may cost, type: money, column: price, bound: upper}
    day: {description: day of the hire, type: date, ask: "Which day would you like them?"}
    riders: {description: number of riders, type: count, ask: "How many of you are riding?"}
    helmets: {description: whether helmets are wanted, values: [yes, no]}
    reference: reference of the booking
  intents:
    find_shop: {description: find a shop that hires bicycles, required: [area], optional: [kind, budget]}
    book_bikes:
      description: book bicycles
      required: [shop, day, riders]
      optional: [helmets]
      transactional: true
      results: [reference]
      examples: [I'd like to rent a bike]
