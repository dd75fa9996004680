# The genres of the clips in `everyday` that its manifest leaves open, by their numbers. They are model-labelled
# from three frames each. A clip that is not listed is `other`, and so are video games.
cartoon: [73, 181, 187, 189, 195, 245, 261, 263, 280, 286, 330, 346, 350, 351, 353, 356]
news: [224, 236, 306, 310, 343]
commercial: [338]
football: [65]
unclear: [42, 100, 107, 111, 131, 133, 150, 155, 173, 175, 177, 178, 180, 188, 193, 194, 198, 200, 202, 208, 212,
  221, 227, 228, 233, 241, 244, 250, 254, 259, 267, 268, 270, 271, 278, 279, 285, 289, 293, 294, 307, 317, 323,
  329, 331, 333, 336, 341, 347, 348, 352, 354, 358]
# These are `other`, and lie under `sport` in the tree.
other_sport: [1, 4, 9, 20, 33, 37, 40, 43, 44, 45, 46, 47, 49, 50, 51, 52, 53, 63, 64, 66, 68, 114, 116, 138, 168,
  184, 238, 239, 248, 252, 265, 276, 303, 315, 334, 359]
# Each of these comes from one series.
series: [[192, 297, 302], [260, 360], [181, 263], [189, 353, 356]]
