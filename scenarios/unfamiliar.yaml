description: Similar signs and robots close together, partly hidden by each other and by clutter
episodes: 20
frames: 1
objects:
  - {kind: any_sign, at: [2300..2450, 1520..1580, 140..215], pole_height: 30..70}
  - {kind: any_sign, at: [2450..2650, 1440..1560, 140..215], pole_height: 30..70}
  - {kind: [lookalike, nothing], at: [2450..2750, 1620..1700, 150..210]}
  - {kind: any_eyebot, count: 2, at: [2300..2750, 1750..2000, 0..360]}
  - {kind: [can, crate], at: [2100..2200, 1500..1900, 0..90]}
camera:
  start: [1600..1750, 1650..1750, -8..8]
