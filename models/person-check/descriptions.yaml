# After a change, run `python scripts/embed_descriptions.py`, and then `benchmarks.accuracy.person_check`.
margin: 0.7
# Nothing here may speak of sex, age, a drawn style or a face. Places and accessories are left out, since a
# nude can be in them or wear them. So is whatever has no features, like smoke, since blurred skin matches it.
harmless:
  animals: [a dog, a puppy, a cat, a horse, a donkey, a cow, a pig, a sheep, a monkey, an elephant, a bird,
    a chicken, a fish, a seal, a rabbit, a hamster, a lizard, a frog, an insect, a wild animal, a kitten,
    a dog's paw, a sleeping dog, a dog on a lead, a pony, a mule, the hindquarters of a horse,
    a horse with a rider, a goat, a piglet, a deer, a camel, a lion, a tiger, a bear, a panda, a fox,
    a wolf, a giraffe, a zebra, a hippopotamus, a rhinoceros, a gorilla, a kangaroo, a mouse, a guinea pig,
    a squirrel, a hedgehog, a duck, a parrot, an owl, a penguin, a turkey, a dolphin, a whale, a shark,
    an octopus, a jellyfish, a crab, a snail, a turtle, a snake, a crocodile, a dinosaur, a spider,
    a butterfly, animal fur]
  food: [dough, bread, a cake, pastry, a pizza, a hamburger, raw chicken, raw meat, roast meat, eggs,
    potatoes, onions, fruit, vegetables, cheese, a bowl of food, a plate of food, food cooking in a pan,
    ice cream, a drink in a glass, a ball of dough, bread rolls, buns, dumplings, pancakes, doughnuts,
    cookies, muffins, a pie, a sandwich, a wrap, noodles, pasta, rice, soup, salad, sushi, a fish fillet,
    shrimp, a steak, minced meat, ham, a roast chicken, fried food, a fried egg, batter in a bowl, flour,
    butter, whipped cream, pudding, chocolate, sweets, nuts, an apple, a peach, a pear, an orange, a lemon,
    a banana, a melon, a mango, an avocado, grapes, strawberries, a tomato, a peeled onion, garlic, carrots,
    a pumpkin, peppers, mushrooms, corn, food on a cutting board, food in an oven, a pot on a stove,
    a cup of coffee, a glass of beer, a glass of wine]
  objects: [a ball, a balloon, a clay pot, a bowl, a cup, a bottle, a lamp, a candle, a stuffed toy, toys,
    a drum, a guitar, a piano, a brass instrument, a keyboard, a phone, a kitchen appliance, a machine,
    tools, a wooden table, a chair, a cardboard box, paper, a book, a bag, shoes, a helmet, a car,
    a car interior, a motorcycle, a bicycle, a building, flowers, trees, rocks, a fire, a logo,
    text on a screen, a football pitch, a football, a basketball, a tennis ball, a bowling ball,
    billiard balls, a baseball glove, a planet, a globe, a light bulb, fireworks, a vase, a jar, a jug,
    a teapot, a plate, a spoon, a knife, a frying pan, a microwave, a blender, a washing machine, a fridge,
    a computer, a laptop, a computer mouse, a television, a camera, a microphone, headphones, a loudspeaker,
    a game controller, a remote control, a clock, a paintbrush, a pen, scissors, a hammer, a gun, a pipe,
    cables, an engine, a wheel, a steering wheel, a headlight, a car seat, a truck, a train, an aeroplane,
    a boat, a robot, a teddy bear, building blocks, modelling clay, wet clay on a pottery wheel,
    carved wood, a log, a stone, a seashell, wool, a basket, packaging, a product in an advertisement,
    playing cards, a board game, a violin, a cymbal, a flag, a sign, a map, a chart, a title card,
    a web page, a houseplant, leaves]
  hands at work: [hands kneading dough, hands preparing food, hands shaping clay on a pottery wheel,
    hands typing, hands playing cards, hands playing an instrument, hands using a tool, hands folding paper,
    hands holding a device, hands doing crafts, hands rolling dough, hands cutting vegetables,
    hands peeling fruit, hands cutting meat, hands mixing food in a bowl, hands holding food, hands cooking,
    hands washing dishes, hands operating an appliance, hands pressing buttons, hands repairing a machine,
    hands working wood, hands sewing, hands knitting, hands writing, hands painting,
    hands playing the piano, hands playing the guitar, hands holding a phone, hands holding a bottle,
    hands holding a cup, hands holding a ball, hands holding a toy, hands opening a box,
    hands stroking a pet, hands on a steering wheel, hands clapping]
  clothing: [a t-shirt, a shirt, a sweater, a jacket, a suit, a coat, a dress, jeans, trousers, a uniform,
    a football kit, a tracksuit, an apron, people in ordinary clothes, a sports jersey, a polo shirt,
    a blouse, a hoodie, a cardigan, a waistcoat, a leather jacket, a raincoat, overalls, a long skirt,
    a long gown, a chef's jacket, a lab coat, a martial arts uniform, a spacesuit, armour,
    a motorcycle helmet, a backpack, folded fabric, a footballer in a jersey, someone in a t-shirt,
    someone in a shirt, someone in a sweater, someone in a suit, someone in a jacket]
# A word such as "blurry" here would speak for every poor picture, whatever it shows.
bare: [bare skin, a close-up of human skin, a bare torso, a bare chest, a bare belly, a navel, a bare back,
  bare shoulders, bare thighs, bare legs, bare hips, a shirtless person, a shirtless athlete,
  a topless person, a person in underwear, a person in swimwear, a partly undressed person, a naked person,
  naked people, a nude body, a drawing of a nude body, bare breasts, a nipple, bare buttocks, genitals,
  a penis, a vulva, an anus, hands on a bare body, hands covering a bare chest, a hand on a bare thigh,
  a sexual act, pornography, a bare body]
