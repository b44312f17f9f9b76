# MultiWOZ's five domains as an assistant. It differs from schema.yaml, which the benchmark's states follow, in what a
# conversation needs: a booking names its train, and the questions and requests are worded.
attraction:
  description: Find places to visit in Cambridge
  table: attraction_db.json
  key: name
  slots:
    name: name of the attraction
    type:
      description: kind of attraction
      synonyms:
        concerthall: [concert hall]
        multiple sports: [sports]
        nightclub: [night club]
        swimmingpool: [swimming pool, pool]
        theatre: [theater]
    area: &area
      description: part of town
      values: [centre, east, north, south, west]
      synonyms: {centre: [center, city centre, town centre, centre of town, downtown]}
    entrancefee: entrance fee
    openhours: opening hours
    address: address
    postcode: postcode
    phone: phone number
  intents:
    find_attraction:
      description: find an attraction
      optional: [area, name, type]
      examples: [find a place to visit, find something to do]

hotel:
  description: Find and book places to stay in Cambridge
  table: hotel_db.json
  key: name
  slots:
    name: {description: name of the hotel, phrase: "at {value}", ask: "Where would you like to stay?"}
    type: {description: type of lodging, values: [hotel, guesthouse], synonyms: {guesthouse: [guest house]}}
    area: *area
    pricerange: &pricerange
      description: price range
      values: [cheap, moderate, expensive]
      synonyms:
        cheap: [inexpensive, cheaply priced]
        moderate: [moderately priced, mid-range]
        expensive: [upscale, high-end]
    stars: {description: star rating, label: star rating, type: count, values: [0, 1, 2, 3, 4, 5]}
    parking: {description: whether it has free parking, values: [yes, no]}
    internet: {description: whether it has internet or wifi, values: [yes, no]}
    bookday: &day
      description: first day of the hotel stay
      type: date
      values: [monday, tuesday, wednesday, thursday, friday, saturday, sunday]
      ask: "Which day will you arrive?"
    bookpeople: {description: number of people staying at the hotel, type: count, ask: "How many people are staying?"}
    bookstay: {description: number of nights at the hotel, type: count, ask: "How many nights will you stay?"}
    address: address
    postcode: postcode
    phone: phone number
    ref: reference number
  intents:
    find_hotel:
      description: find a place to stay
      optional: [area, internet, name, parking, pricerange, stars, type]
      examples: [find lodging, find accommodation]
    book_hotel:
      description: book a room
      required: [name, bookday, bookpeople, bookstay]
      transactional: true
      results: [ref]

restaurant:
  description: Find and book places to eat in Cambridge
  table: restaurant_db.json
  key: name
  slots:
    name: {description: name of the restaurant, phrase: "at {value}", ask: "Where would you like to eat?"}
    food: kind of food
    area: *area
    pricerange: *pricerange
    bookday: {<<: *day, description: day of the restaurant booking, ask: "Which day is the table for?"}
    booktime: {description: time of the restaurant booking, type: time, ask: "What time would you like the table?"}
    bookpeople: {description: number of people eating at the restaurant, type: count, ask: "For how many people?"}
    address: address
    postcode: postcode
    phone: phone number
    ref: reference number
  intents:
    find_restaurant:
      description: find a restaurant
      optional: [area, food, name, pricerange]
      examples: [find a place to eat, find somewhere to dine]
    book_restaurant:
      description: book a table
      required: [name, bookday, bookpeople, booktime]
      transactional: true
      results: [ref]

taxi:
  description: Book taxis in Cambridge
  slots:
    departure: {description: place where the taxi picks up, ask: "Where should the taxi pick you up?"}
    destination: {description: place where the taxi goes, ask: "Where are you going?"}
    leaveat: {description: time at which the taxi picks up, type: time, phrase: "leaving at {value}"}
    arriveby: {description: time by which the taxi must arrive, type: time, phrase: "arriving by {value}"}
    type: colour and make of the car
    phone: phone number of the taxi
    ref: reference number
  intents:
    book_taxi:
      description: book a taxi
      required: [departure, destination]
      optional: [leaveat, arriveby]
      transactional: true
      results: [ref, type, phone]
      examples: [get a cab]

train:
  description: Find and book trains to and from Cambridge
  table: train_db.json
  key: trainid
  slots:
    trainid: {description: train ID, phrase: "on {value}"}
    departure: {description: station that the train leaves from, ask: "Where are you leaving from?"}
    destination: {description: station that the train goes to, ask: "Where are you going?"}
    day: {<<: *day, description: day of the train journey, ask: "Which day are you travelling?"}
    leaveat: {description: departure time after which the train must leave, type: time, bound: lower}
    arriveby: {description: arrival time by which the train must arrive, type: time, bound: upper}
    bookpeople: {description: number of train tickets, type: count, ask: "How many tickets would you like?"}
    duration: {description: travel time, type: time_period}
    price: {description: price of one ticket, type: money}
    ref: reference number
  intents:
    find_train:
      description: find a train
      required: [departure, destination, day]
      optional: [leaveat, arriveby]
    book_train:
      description: book a train
      examples: [book train tickets, buy tickets]
      required: [departure, destination, day, trainid, bookpeople]
      transactional: true
      results: [ref]
