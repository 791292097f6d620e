description: Through a 30 zone, weaving in the lane, from its first sign to its last
episodes: 4
conditions: all
objects:
  - {kind: zone_30, at: [4170..4210, 1600..1700, 255..275]}
  - {kind: zone_30_end, at: [4170..4210, 2250..2350, 255..275]}
  - {kind: [give_way, pedestrian, parking, lookalike], at: [3750..3850, 2300..2500, 270..295]}
camera:
  start: [4020..4060, 950..1050, 82..88]
  drive:
    - curve: {distance: 500, angle: 8..14}
    - curve: {distance: 500, angle: -18..-10}
