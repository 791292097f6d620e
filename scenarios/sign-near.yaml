description: One sign, 50 to 85 pixels wide, as an EyeBot's webcam shows it
world: lab
episodes: 20
frames: 1
objects:
  - {kind: any_sign, at: [3120..3320, 1540..1760, 165..195], pole_height: 20..95}
camera:
  start: [2800, 1650, -6..6]
  fov: 49
  sensor: webcam
