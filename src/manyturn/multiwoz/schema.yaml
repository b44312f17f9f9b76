# MultiWOZ's five domains. Slots are named as in version 2.2, and the tables are the files of its database.
attraction:
  description: Find places to visit in Cambridge
  table: attraction_db.json
  key: name
  slots:
    area: &area
      description: part of town where the attraction is
      values: [centre, east, north, south, west]
      synonyms:
        centre: [center, city centre, town centre, centre of town, central, downtown]
        east: [eastern]
        north: [northern]
        south: [southern]
        west: [western]
    name: name of the attraction
    type:
      description: kind of attraction, such as a museum or a park
      synonyms:
        concerthall: [concert hall]
        nightclub: [night club]
        swimmingpool: [swimming pool, pool]
        theatre: [theater]
    address: address of the attraction
    phone: phone number of the attraction
    postcode: postcode of the attraction
    entrancefee: entrance fee of the attraction
    openhours: opening hours of the attraction
  intents:
    find_attraction:
      description: find a place to visit
      optional: [area, name, type]

hotel:
  description: Find and book places to stay in Cambridge
  table: hotel_db.json
  key: name
  slots:
    area: {<<: *area, description: part of town where the hotel is}
    internet:
      description: whether the hotel has internet or wifi
      values: [yes, no]
      synonyms: {yes: [free]}
    name: name of the hotel
    parking:
      description: whether the hotel has parking
      values: [yes, no]
      synonyms: {yes: [free]}
    pricerange: &pricerange
      description: price range of the hotel
      values: [cheap, moderate, expensive]
      synonyms:
        cheap: [inexpensive, cheaply priced, budget]
        moderate: [moderately priced, moderately, mid-range]
        expensive: [upscale, high-end]
    stars: {description: star rating of the hotel, type: count, values: [0, 1, 2, 3, 4, 5]}
    type:
      description: whether the place to stay is a hotel or a guesthouse
      values: [hotel, guesthouse]
      synonyms: {guesthouse: [guest house]}
    bookday: &day
      description: first day of the hotel stay
      type: date
      values: [monday, tuesday, wednesday, thursday, friday, saturday, sunday]
    bookpeople: &people
      description: number of people staying at the hotel
      type: count
      values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    bookstay: {description: number of nights at the hotel, type: count, values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
    address: address of the hotel
    phone: phone number of the hotel
    postcode: postcode of the hotel
    ref: reference number of the hotel booking
  intents:
    find_hotel:
      description: find a place to stay
      optional: [area, internet, name, parking, pricerange, stars, type]
    book_hotel:
      description: book a stay at a hotel
      required: [name, bookday, bookpeople, bookstay]
      transactional: true
      results: [ref]

restaurant:
  description: Find and book places to eat in Cambridge
  table: restaurant_db.json
  key: name
  slots:
    area: {<<: *area, description: part of town where the restaurant is}
    food: kind of food that the restaurant serves
    name: name of the restaurant
    pricerange: {<<: *pricerange, description: price range of the restaurant}
    bookday: {<<: *day, description: day of the restaurant booking}
    bookpeople: {<<: *people, description: number of people eating at the restaurant}
    booktime: {description: time of the restaurant booking, type: time}
    address: address of the restaurant
    phone: phone number of the restaurant
    postcode: postcode of the restaurant
    ref: reference number of the restaurant booking
  intents:
    find_restaurant:
      description: find a place to eat
      optional: [area, food, name, pricerange]
    book_restaurant:
      description: book a table at a restaurant
      required: [name, bookday, bookpeople, booktime]
      transactional: true
      results: [ref]

taxi:
  description: Book taxis in Cambridge
  slots:
    arriveby: {description: time by which the taxi must arrive, type: time}
    departure: place where the taxi picks up
    destination: place where the taxi goes
    leaveat: {description: time at which the taxi picks up, type: time}
    type: colour and make of the car
    phone: phone number of the taxi
  intents:
    book_taxi:
      description: book a taxi between two places
      required: [departure, destination]
      optional: [leaveat, arriveby]
      transactional: true
      results: [type, phone]

train:
  description: Find and book trains to and from Cambridge
  table: train_db.json
  key: trainid
  slots:
    arriveby: {description: time by which the train must arrive, type: time, bound: upper}
    day: {<<: *day, description: day of the train journey}
    departure: station that the train leaves from
    destination: station that the train goes to
    leaveat: {description: earliest time at which the train may leave, type: time, bound: lower}
    bookpeople:
      <<: *people
      description: number of train tickets
      values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 15]
    trainid: number of the train
    duration: {description: travel time of the train, type: time_period}
    price: {description: price of one train ticket, type: money}
    ref: reference number of the train booking
  intents:
    find_train:
      description: find a train
      required: [departure, destination, day]
      optional: [leaveat, arriveby]
    book_train:
      description: book train tickets
      required: [departure, destination, day, bookpeople]
      optional: [leaveat, arriveby]
      transactional: true
      results: [trainid, ref]
