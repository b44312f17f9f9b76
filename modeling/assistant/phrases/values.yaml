# Values for slots that have no list and no column. `any_ROLE` is for a slot of that role. The names are made up.
weekday: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
month: [January, February, March, April, May, June, July, August, September, October, November, December]
ordinal: ["(1st|2nd|3rd|4th|5th|6th|7th|8th|9th|10th|11th|12th|13th|14th)", "(15th|16th|18th|20th|21st|22nd|23rd|25th|28th)"]
digit: ["(1|2|3|4|5|6|7|8|9)"]
small: ["(2|3|4|5|6|two|three|four|five|six)"]
letter: ["(A|B|C|D|H|K|M|P|R|T|V|X)"]
any_date:
  - <weekday>
  - <weekday>
  - <weekday>
  - (next|this|this coming) <weekday>
  - <weekday> (next|this) week
  - (today|tomorrow|tomorrow|the day after tomorrow|day after tomorrow)
  - the <ordinal>
  - (the|) <ordinal> of (<month>|<month>|this month|next month)
  - <month> <ordinal>
  - (<ordinal>|(1|2|)(1|2|3|4|5|6|7|8)) <month>
  - (<month> (1|2|)(1|2|5|7)|<weekday> the <ordinal>|<weekday> <ordinal> <month>)
  - (Mon|Tues|Wed|Thurs|Fri|Sat|a week on <weekday>|<ordinal> (Jan|Feb|Aug|Sept|Oct|Nov|Dec)|2027-0(4|5|9)-1<digit>)
amount: ["<digit>(0|5|0|00|50)", "<digit><digit>", "1,<digit>00"]
any_money:
  - (£|$|€)<amount>
  - <amount> (pounds|dollars|euros|quid|bucks)
  - (twenty|thirty|forty five|fifty|a hundred|two hundred and fifty) (pounds|dollars|bucks)
  - <amount>
any_time_period: ["<small> hours", "(15|20|30|45|90) (minutes|mins)", "(an hour|half an hour|an hour and a half)"]
any_date_period: ["<small> (days|nights|weeks)", "(a week|a fortnight|one night|a month|ten days)"]
first_name:
  - (Amara|Ben|Carla|Dmitri|Elif|Femi|Grace|Hugo|Ines|Jamal|Kate|Liam|Mei|Noor|Oscar|Priya|Rosa|Sam|Tariq|Uma|Will|Yuki)
  - (Alice|Bruno|Chloe|David|Emma|Frank|Hannah|Ivan|Jo|Kofi|Lucy|Mark|Nina|Omar|Pete|Ravi|Sofia|Tess|Victor|Zoe)
surname:
  - (Abbott|Baker|Chen|Diaz|Evans|Fischer|Green|Haddad|Ito|Jones|Kowalski|Lund|Mensah|Novak|O'Neill|Patel|Rossi|Singh)
  - (Adeyemi|Brown|Costa|Dubois|Hill|Khan|Lee|MacLeod|Nguyen|Park|Reyes|Smith-Hale|van Dijk|Walsh|Young|Zhang)
any_person: ["<first_name> <surname>", "<first_name> <surname>", "<first_name>", "(Mr|Mrs|Ms|Dr|) <surname>"]
town:
  - (Leeds|Bristol|Oxford|Glasgow|Dublin|Paris|Lisbon|Berlin|Nairobi|Toronto|Sydney|Denver|Boston|Austin|Osaka|Mumbai)
  - (New Haven|Santa Fe|Milton Keynes|Cape Town|St Albans|Salt Lake City|Hong Kong|San Diego|Palm Springs|Rio de Janeiro)
  - (Portland, OR|Dallas, TX|London, UK|Nice, France|NYC|LA|Vancouver|Chicago|Fresno|Walnut Grove|Seattle|Atlanta)
nature: ["(Oak|Mill|Harbour|Station|Church|Maple|King|Bridge|Garden|Willow|Market|Castle|River|Sunset|Golden|Silver)"]
any_address:
  - (<digit>|<digit><digit>|<digit>0<digit>) <nature> (Road|Street|Lane|Avenue|Close|Drive|Way|St|Rd)
  - <digit><digit> <nature> (Road|Street|Terrace|Court), <town>
  - (Flat|Unit|Apartment) <digit>, <digit><digit> <nature> (Road|Street|Place)
any_name:
  - (The|) <nature> (House|Lodge|Tree|Room|Club|Star|Corner|Palace|Yard|Works|Studio)
  - (<surname>|<first_name>)'s (Place|Corner|)
  - (<surname> & <surname>|Blue Heron|Little Lantern|Casa Verde|Northern Lights|Orbit <digit>|Salt and Stone|Bella Luna)
any_category:
  - (Italian|vegan|jazz|comedy|seafood|family|outdoor|classic|leather|large|wooden|Korean|science fiction|deluxe|sports)
  - (breakfast|history|pop|organic|blue|standard|dental|beginner|barbecue|Mexican|drama|compact|steel|yoga|coffee and cake)
any_named: ["<any_category>", "<any_name>"]
any_city: ["<town>"]
any_place:
  - <town>
  - <any_address>
  - <any_name>
  - the (airport|station|hospital|university|town hall|harbour|bus station|city library|stadium|shopping centre)
any_email: ["(kim|j.lund|sam_t|office|rosa.diaz|pat<digit><digit>)@example.(com|org|net)"]
three_digits: ["<digit>(0|<digit>)<digit>"]
any_phone: ["07700 900<three_digits>", "01632 960<three_digits>", "<three_digits>-555-01<digit><digit>"]
any_code:
  - <letter><three_digits>
  - <letter><letter>(-|)<three_digits><digit>
  - <three_digits><digit><digit>
  - <letter><digit><letter><letter><digit><letter>
any_note:
  - (the|my) (screen|door|tap|boiler|handle|back wheel|light) (is broken|is leaking|won't work|makes a noise|is stuck)
  - (it arrived damaged|wrong size|a check-up|a sore back|leave it with a neighbour|ring the bell twice|happy birthday)
