$schema: https://json-schema.org/draft/2020-12/schema
description: The study's configuration. The package checks physical ranges, and names the field.
type: object
additionalProperties: false
required: [injections, source, detector, data, template, priors, sampler, overlaps, as_published]
properties:
  title: { type: [string, number] }
  injections: { type: [string, object] }
  source:
    type: object
    additionalProperties: false
    description: its properties are the source's parameters, and any deviations that are plugged in
  deviations: { type: [string, "null"] }
  tested: { type: [string, "null"] }
  detector:
    type: object
    additionalProperties: false
    properties:
      name: { enum: [taiji, lisa] }
      orbit: { type: string }
      epoch: &number { type: number }
      spectrum: { type: [string, "null"] }
      kappa: *number
      lambda0: *number
      galaxy: { type: boolean }
      years: *number
      tdi: { type: integer, enum: [1, 2] }
  data:
    type: object
    additionalProperties: false
    properties:
      duration: *number
      dt: *number
      channels: { type: [string, array] }
      noise_seed: { type: [integer, "null"], minimum: 0 }
  template: &model { enum: [aak, aak-whole, ak, nk] }
  priors: &priors
    type: object
    additionalProperties: { type: [array, string, "null"], items: *number, minItems: 2, maxItems: 2 }
  sampler:
    type: object
    additionalProperties: false
    properties:
      seed: { type: integer, minimum: 0 }
      searches: { type: integer, minimum: 3, maximum: 1000 }
      live_points: &live { type: integer, minimum: 50, maximum: 100000 }
      dynamic: { type: boolean }
      retries: { type: integer, minimum: 0, maximum: 6 }
  overlaps:
    type: object
    additionalProperties: false
    properties:
      models: { type: array, items: *model, uniqueItems: true }
      eps2: { type: number, minimum: -1, maximum: 1 }
  as_published:
    type: object
    additionalProperties: false
    properties:
      seeds: { type: integer, minimum: 1, maximum: 1000 }
      live_points: *live
      max_calls: { type: integer, minimum: 1000 }
  ensembles:
    type: object
    additionalProperties: false
    properties:
      draws: { type: integer, minimum: 2, maximum: 100000 }
      snrs: { type: array, items: &snr { type: number, exclusiveMinimum: 0, maximum: 10000 }, maxItems: 100 }
      blind_draws: &count { type: integer, minimum: 0, maximum: 10000 }
      checks: *count
      seed: { type: integer, minimum: 0 }
  pp:
    type: object
    additionalProperties: false
    properties:
      injections: { type: integer, minimum: 2, maximum: 100000 }
      distance: { type: array, items: { type: number, exclusiveMinimum: 0 }, minItems: 2, maxItems: 2 }
  forecasts:
    type: object
    additionalProperties: false
    properties:
      waveform: *model
      snr: *snr
      maps: { type: array, minItems: 1, items: { type: object, minProperties: 2, maxProperties: 2 } }
  all_parameters:
    type: object
    additionalProperties: false
    properties:
      injections: { type: object }
      priors: *priors
  galaxy:
    type: object
    additionalProperties: false
    properties:
      injections: { type: object }
  environment:
    type: object
    additionalProperties: false
    properties:
      snr: *snr
      sizes: { type: object, additionalProperties: { type: [array, "null"], items: *number, minItems: 1 } }
      priors: *priors
  mldc: { type: [object, "null"] }
