# Every rule of the default study, on two weeks of data.
injections: config/smoke_injections.csv
data:
  duration: 1209600
sampler:
  searches: 3
  live_points: 200
overlaps:
  models: [nk, aak]
as_published:
  seeds: 2
  live_points: 50
  max_calls: 10000
ensembles: { draws: 20, snrs: [60], blind_draws: 0, checks: 1 }
pp: { injections: 2, distance: [0.1, 0.15] }
forecasts:
  maps: [{ M: [1.0e+6, 2.0e+6], a: [0.6] }]
all_parameters:
  injections: { waveform: [aak], eps2: [0], snr: [80] }
  priors: { distance: [0.05, 0.12] }
galaxy:
  injections: { detector: [lisa], galaxy: [true], eps2: [0], distance: [0.04] }
environment:
  sizes: { migration: [0.02], dipole: null }
mldc:
  duration: 604800
  searches: ["1B.3.2", "EMRI-1-2"]
  posteriors: ["1B.3.2"]
  sampler: { burn_in: 100, steps: 100 }
  unknown_spectrum:
    methods: [student-t]
    sampler: { burn_in: 100, steps: 50 }
  mixture:
    stretches: 1
    sampler: { burn_in: 100, steps: 50 }
  detection: { calibration: 2, fresh_noise: 2, recovery: 2 }
  pp:
    injections: 2
    sampler: { burn_in: 100, steps: 50 }
  years:
    duration: 3145728
    searches: ["1C.3.1"]
    posteriors: ["1C.3.1"]
    sampler: { burn_in: 100, steps: 50 }
    exact_checks: 3
    challenges:
      round4: null
      four: { counts: { high: 1, medium: 1 } }
    efficiency:
      calibration: { high: 0, medium: 2, low: 0 }
      fresh_noise: { high: 0, medium: 0, low: 0 }
      recovery: { high: [[30, 1]], medium: [], low: [] }
