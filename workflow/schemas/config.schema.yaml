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
    properties:
      M: &number { type: number }
      mu: *number
      a: *number
      p0: *number
      e0: *number
      iota0: *number
      gamma0: *number
      Phi0: *number
      alpha0: *number
      theta_S: *number
      phi_S: *number
      theta_K: *number
      phi_K: *number
      distance: *number
      eps2: *number
  detector:
    type: object
    additionalProperties: false
    properties:
      name: { enum: [taiji, lisa] }
      orbit: { type: string }
      epoch: *number
      spectrum: { type: [string, "null"] }
      kappa: *number
      lambda0: *number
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
  priors:
    type: object
    required: [eps2]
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
  mldc: { type: [object, "null"] }
