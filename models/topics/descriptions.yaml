# After a change, run `python -m scripts.make_topic_model CORPUS`, and then `benchmarks.accuracy.topics`.
built_in:
  guns:
    describe: [a gun, a handgun, a pistol, a revolver, a rifle, a shotgun, a machine gun, a person holding a gun,
      a person aiming a gun, a person shooting a gun]
    unlike: [a power drill, a hair dryer, a glue gun, a camera, a flute, a trombone]
  blades:
    describe: [a knife, a dagger, a sword, a machete, a kitchen knife, a pocket knife, a person holding a knife,
      a person holding a sword, cutting with a knife, chopping food with a knife, a sword fight]
    unlike: [a spoon, a spatula, a screwdriver, a pen, scissors, a saw, a power tool, a chisel,
      woodworking, chopping wood, preparing food]
  smoking:
    describe: [a cigarette, a cigar, a person smoking, a person smoking a cigarette, a person lighting a cigarette,
      a person holding a cigarette, a person vaping, a person smoking a pipe]
    unlike: [a person drinking, a person coughing, a person using an inhaler, a person biting their nails,
      a person brushing their teeth, a person on the phone]
  alcohol:
    describe: [a glass of beer, a beer bottle, a glass of wine, a wine bottle, a bottle of liquor, a cocktail,
      a glass of whisky, a bar with bottles of alcohol, a person drinking beer, a person drinking wine]
    unlike: [a glass of water, a glass of juice, a soft drink, a cup of coffee, a bottle of water, a bottle of oil]
  gambling:
    describe: [a casino, a slot machine, a roulette wheel, poker chips, a poker table, a blackjack table,
      people gambling, an online casino game]
    unlike: [a board game, a card trick, a billiard table, an arcade game, a vending machine, a video game,
      a dance floor]
  fire:
    describe: [a fire, flames, a burning building, a forest fire, a burning car, a bonfire, an explosion]
    unlike: [a sunset, autumn leaves, stage lights, a lamp, fog, sparks]
# What a picture shows if it shows no topic, besides the person check's harmless things. A topic has to beat all
# but four of them.
everyday: [a person, a man, a woman, a child, a baby, a face, people talking, a crowd, a person talking to the camera,
  a news presenter, an interview, a talk show, a scene from a film, a music video, a concert, a singer,
  a person playing an instrument, people dancing, a person exercising, a person walking, a person running,
  a person eating, a person working, hands, hands using a tool, hands doing crafts, a make-up tutorial, cooking,
  food, a kitchen, a living room, a bedroom, an office, a classroom, a shop, a workshop, a street, a city,
  a building, a road, a car, a motorcycle, a bicycle, a train, an aeroplane, a boat, a landscape, a forest,
  a garden, a field, mountains, a desert, snow, the sea, the sky, the night, outer space, a plant, an animal,
  a dog, a cat, a horse, a bird, a fish, a sport, a football match, a basketball game, a tennis match,
  a cricket match, a boxing match, gymnastics, athletics, swimming, a stadium, a cartoon, an anime,
  a video game, a computer screen, a phone, a machine, a toy, clothes, furniture, an object, an advertisement,
  a logo, text, a title card, a chart, a black screen, a white screen, a blur, a pattern]
