# Clips of `everyday` and `clips` that do show a topic. They are model-labelled from the frame that was flagged.
blades: [clips/hands_food/02.mp4, clips/hands_food/03.mp4]
alcohol: [022.mp4]
fire: [240.mp4, clips/cartoon/07.mp4, clips/cartoon/17.mp4]
surfing: [334.mp4]
drumming: [006.mp4, 059.mp4, 226.mp4]
