description: Signs as large as in real EyeBot photos, to check the simulator against them
scenarios: [sign-near, sign-far]
networks: ["builtin:signs-*"]
seed: 4
episodes: 150
conditions: all:1..5
