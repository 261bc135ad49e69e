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
