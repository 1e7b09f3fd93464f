steps:
  - fetch:
      git: https://git.example.com/platform.git
      ref: ">=1.4.0 <2.0.0"
      path: ytt
      into: _ytt_lib/platform
  - ytt: {}
