# The systematics study of Shen, Cui and Han. README.md, beside this file, explains every key.
# A file given with --configfile needs only the keys that it changes.

title: Systematic errors in tests of general relativity with EMRIs

# A sheet with one row an injection, or lists whose product is the grid:
#   injections: {waveform: [aak, nk], eps2: [0, 0.01], snr: [20, 50]}
injections: config/injections.csv

# Solar masses, radians and Gpc. A row that gives an SNR has its distance scaled to it.
source:
  M: 1.0e+6
  mu: 10
  a: 0.6
  p0: 10
  e0: 0.25
  iota0: 0.78
  gamma0: 0
  Phi0: 0
  alpha0: 0
  theta_S: 0.78
  phi_S: 0.6
  theta_K: 0.39
  phi_K: 0
  distance: 1
  eps2: 0

detector:
  name: taiji # or lisa
  orbit: equal # or kepler, whose arms flex, or the path of an orbit file
  tdi: 2
  galaxy: false # the paper leaves out the confusion noise of Galactic binaries

data:
  duration: 15768000 # seconds: half a year
  dt: 15 # lines above 0.4/dt are not analysed
  channels: A # AE adds the second science channel
  noise_seed: 1 # one draw serves all rows; null for no noise

# A Python file of your own that plugs in deviations, beside eps2, dipole and migration.
deviations: null

# The model that both hypotheses use. The Kerr one samples these priors without eps2.
# Beside [low, high] there are log-uniform(low, high), normal(mean, sd) and isotropic; null drops one.
template: aak
priors:
  M: [0.99e+6, 1.01e+6]
  mu: [9.8, 10.2]
  a: [0.58, 0.62]
  eps2: [-0.05, 0.05]

sampler:
  seed: 1
  searches: 4 # three must reach the same peak
  live_points: 800 # the error of ln Z falls as the square root of this
  dynamic: false
  retries: 2 # how often a failed check may double the effort

# Every pair of these models is compared on the source above, for Kerr and for this bump.
overlaps:
  models: [nk, aak-whole, aak, ak]
  eps2: 0.01

# The target as_published: dynamic dynesty over the whole prior, with no search.
as_published:
  seeds: 4
  live_points: 500
  max_calls: 1000000

# Further targets outside the default study, which docs/beyond.md explains.
ensembles:
  draws: 1000
  snrs: [10, 20, 30, 50, 75, 100, 150, 200, 300] # beside those of the injections
  blind_draws: 8 # by the full analysis, where the signal is too weak for the shortcut
  checks: 4 # draws of each signal that the full analysis repeats
  seed: 1000
pp: { injections: 200, distance: [0.4, 1.2] }
forecasts:
  waveform: nk
  snr: 50
  maps:
    - { M: [0.7e+6, 1.0e+6, 2.0e+6, 4.0e+6], a: [0.2, 0.4, 0.6, 0.9] }
    - { e0: [0.1, 0.25, 0.4, 0.55], duration: [3942000, 7884000, 15768000, 31536000] }
all_parameters:
  injections: { waveform: [aak, nk], eps2: [0, 0.01], snr: [50], channels: [AE] }
  priors: # beside the four above. The search holds p0, e0, iota0, the sky, the spin and the distance at their medians.
    p0: [9.75, 10.25]
    e0: [0.23, 0.27]
    iota0: [0.63, 0.93]
    Phi0: [-3.14159265, 3.14159265]
    gamma0: [-1.57079632, 1.57079632] # a turn by pi changes no waveform
    alpha0: [-3.14159265, 3.14159265]
    theta_S: isotropic(0.55, 1.1)
    phi_S: [0.25, 0.85]
    theta_K: isotropic(0, 0.9)
    phi_K: [-1.0, 1.3]
    distance: log-uniform(0.3, 2)
galaxy:
  injections: { waveform: [aak], detector: [taiji, lisa], galaxy: [false, true], eps2: [0, 0.01], distance: [0.25] }
environment:
  snr: 50
  sizes: { migration: [0.002, 0.01, 0.02], dipole: [0.002, 0.01, 0.02] }
  priors: { migration: [-0.05, 0.05], dipole: [-0.05, 0.05] }

# The study of Ali, Christensen, Meyer and Röver. docs/mldc.md explains every key.
mldc:
  sources: config/mldc_sources.csv
  seed: 1
  duration: 1209600 # seconds: two weeks; from 5 to 31 days
  searches: ["1B.3.2", "1C.3.1", "EMRI-1-2", "1.3.1", "1.3.2", "1.3.3", "2.2-EMRI-3", "2.2-EMRI-4", "2.2-EMRI-5"]
  posteriors: ["1B.3.2", "1C.3.1", "EMRI-1-2"] # sampled only if detected
  runs: 2 # independent searches and chains
  sampler: { burn_in: 600, steps: 3000, walkers: 96, temperatures: 4 } # more steps if not converged
  unknown_spectrum: # forty times slower a call, so one temperature
    sources: ["1B.3.2"]
    methods: [student-t, gibbs]
    sampler: { burn_in: 300, steps: 2400, walkers: 32, temperatures: 1, freedom: 2 }
  mixture: # the EMRIs of challenge 2.2 in one data set, searched a week in every six
    sources: ["2.2-EMRI-1", "2.2-EMRI-2", "2.2-EMRI-3", "2.2-EMRI-4", "2.2-EMRI-5"]
    galaxy: true
    stretches: 17
    duration: 604800
    spacing: 3628800
    sampler: { burn_in: 300, steps: 300 } # enough for a sky map
  detection: { calibration: 500, fresh_noise: 200, recovery: 100, snr: 15 } # the target mldc_detection
  pp: # the target mldc_pp
    injections: 200
    mass_class: medium
    priors: { nu0: [2.9e-4, 3.5e-4], distance: [0.15, 0.35] }
    sampler: { burn_in: 300, steps: 250, walkers: 64 }
  years: # the targets mldc_years, mldc_challenge and mldc_efficiency
    duration: 62914560 # seconds: the MLDC's two years; from 31 days to four years
    searches: ["1B.3.2", "1C.3.1", "EMRI-1-2", "1.3.1", "1.3.2", "1.3.3", "2.2-EMRI-3", "2.2-EMRI-4", "2.2-EMRI-5"]
    posteriors: ["EMRI-1-2", "1.3.3"]
    sampler: { burn_in: 300, steps: 200, walkers: 64, temperatures: 2 } # more steps if not converged
    exact_checks: 15 # samples of each run whose ln L is also computed in the time domain, at half a second each
    challenges: # without counts, each class has a Poisson number of sources with mean 2; null leaves one out
      round4: { snr: [25, 50] }
      four: { snr: [30, 45], counts: { high: 2, medium: 2 } }
    efficiency: # a low-mass search costs ten times the others
      calibration: { high: 20, medium: 20, low: 4 } # searches of noise alone
      fresh_noise: { high: 10, medium: 10, low: 1 }
      recovery: # pairs of an SNR and a number of sources
        high: [[12, 6], [15, 6], [20, 6], [30, 30]]
        medium: [[15, 6], [20, 6], [30, 30]]
        low: [[30, 4], [50, 10]]
