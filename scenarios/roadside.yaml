description: Down the straight at half a metre a second, past signs and robots, at a camera's rate
episodes: 4
fps: 30
objects:
  - {kind: any_sign, at: [2000..2300, 390..420, 165..185]}
  - {kind: any_sign, at: [2350..2650, 690..720, 175..195]}
  - {kind: any_sign, at: [2750..2950, 390..420, 165..185]}
  - {kind: any_sign, at: [3100..3300, 690..720, 175..195]}
  - {kind: lookalike, count: 2, at: [2000..3300, 200..300, 160..190]}
  - {kind: any_eyebot, at: [2100..2500, 830..870, 150..210]}
  - {kind: any_eyebot, at: [3050..3300, 330..390, -30..30]}
camera:
  start: [300..500, 540..560, 0]
  speed: 500
  drive:
    - straight: 2800
