description: One sign and one robot in plain view, as a network met them in training
episodes: 20
frames: 1
objects:
  - {kind: any_sign, at: [2150..2750, 1500..1640, 150..200]}
  - {kind: any_eyebot, at: [2200..3000, 1780..1950, 0..360]}
camera:
  start: [1600..1750, 1650..1750, -8..8]
