description: Along the parking bays and into a free one
episodes: 4
conditions: all
objects:
  - {kind: parking, at: [2330..2420, 370..410, 165..185]}
  - {kind: [pedestrian, zone_30, zone_30_end], at: [3350..3420, 300..380, 155..180]}
  - {kind: any_eyebot, at: [2600, 230..280, 80..100]}
  - {kind: [any_eyebot, can], at: [2800, 230..280, 260..280]}
camera:
  start: [1400..1600, 530..570, 0]
  speed: 200
  drive:
    - waypoints: [[2850, 550]]
    - curve: {distance: 400, angle: -55..-45}
