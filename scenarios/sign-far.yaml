description: One sign, 24 to 50 pixels wide, as an EyeBot's webcam shows it
world: lab
episodes: 20
frames: 1
objects:
  - {kind: any_sign, at: [2700..3120, 350..750, 165..195], pole_height: 20..110}
camera:
  start: [2200, 550, -6..6]
  fov: 49
  sensor: webcam
