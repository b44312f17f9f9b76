bikes:
  description: Hire a bicycle
  table:
    - {shop: Spokes, area: north, kind: electric, phone: 01632 960101, price: £32}
    - {shop: Gear Up, area: south, kind: road, phone: 01632 960102, price: £18}
    - {shop: The Chain Gang, area: north, kind: road, phone: 01632 960103, price: £21}
    - {shop: Freewheel, area: centre, kind: cargo, phone: 01632 960104, price: £40}
    - {shop: Hill Toppers, area: north, kind: electric, phone: 01632 960105, price: £27}
  slots:
    shop: name of the hire shop
    area: {description: part of town, ask: "In which part of town?"}
    kind: {description: kind of bicycle, synonyms: {electric: [e-bike]}}
    phone: phone number of the shop
    budget: {description: most that a day's hire may cost, type: money, column: price, bound: upper}
    day: {description: day of the hire, type: date, ask: "Which day would you like them?"}
    riders: {description: number of riders, type: count, ask: "How many of you are riding?"}
    helmets: whether helmets are wanted
    reference: reference of the booking
  intents:
    find_shop: {description: find a bicycle shop, required: [area], optional: [kind, budget]}
    book_bikes:
      description: book bicycles
      required: [shop, day, riders]
      optional: [helmets]
      transactional: true
      results: [reference]
      examples: [I'd like to rent a bike]
