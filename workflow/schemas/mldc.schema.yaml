$schema: https://json-schema.org/draft/2020-12/schema
description: The mldc key of the configuration. `$defs.source` is a row of its sheet of sources.
type: object
additionalProperties: false
required: [sources, seed, duration, searches, posteriors, runs, sampler, unknown_spectrum, mixture, detection, pp, years]
properties:
  sources: { type: string }
  seed: { type: integer, minimum: 0 }
  duration: &stretch { type: number, minimum: 432000, maximum: 2678400 }
  searches: &ids { type: array, items: { type: string }, minItems: 1, uniqueItems: true }
  posteriors: *ids
  runs: { type: integer, minimum: 2, maximum: 100 }
  sampler: &sampler
    type: object
    additionalProperties: false
    properties:
      burn_in: &count { type: integer, minimum: 1 }
      steps: *count
      walkers: *count
      temperatures: *count
      freedom: &positive { type: number, exclusiveMinimum: 0 }
  unknown_spectrum:
    type: object
    additionalProperties: false
    properties:
      sources: { type: array, items: { type: string }, uniqueItems: true }
      methods: { type: array, items: { enum: [student-t, gibbs] }, uniqueItems: true }
      sampler: *sampler
  mixture:
    type: object
    additionalProperties: false
    properties:
      sources: *ids
      galaxy: { type: boolean }
      stretches: { type: integer, minimum: 1, maximum: 200 }
      duration: *stretch
      spacing: *positive
      sampler: *sampler
  detection:
    type: object
    additionalProperties: false
    properties:
      calibration: &trials { type: integer, minimum: 2, maximum: 100000 }
      fresh_noise: *trials
      recovery: *trials
      snr: { type: number, exclusiveMinimum: 0, maximum: 1000 }
  pp:
    type: object
    additionalProperties: false
    properties:
      injections: *trials
      mass_class: { enum: [high, medium] }
      priors:
        type: object
        additionalProperties: { type: array, items: *positive, minItems: 2, maxItems: 2 }
      sampler: *sampler
  years:
    type: object
    additionalProperties: false
    required: [duration, searches, posteriors, sampler, exact_checks, challenges, efficiency]
    properties:
      duration: { type: number, exclusiveMinimum: 2678400, maximum: 126230400 }
      searches: *ids
      posteriors: *ids
      sampler: *sampler
      exact_checks: *count
      challenges:
        type: object
        propertyNames: { pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$", description: "made of letters, digits, dashes and underscores" }
        additionalProperties:
          type: [object, "null"]
          additionalProperties: false
          required: [snr]
          properties:
            snr: { type: array, items: &snr { type: number, exclusiveMinimum: 0, maximum: 1000 }, minItems: 2, maxItems: 2 }
            counts: &by_class
              type: object
              additionalProperties: false
              properties:
                high: &whole { type: integer, minimum: 0, maximum: 100000 }
                medium: *whole
                low: *whole
      efficiency:
        type: object
        additionalProperties: false
        required: [calibration, fresh_noise, recovery]
        properties:
          calibration: *by_class
          fresh_noise: *by_class
          recovery:
            type: object
            additionalProperties: false
            properties:
              high: &pairs
                type: array
                items: { type: array, prefixItems: [*snr, *count], minItems: 2, maxItems: 2 }
              medium: *pairs
              low: *pairs
$defs:
  source:
    type: object
    additionalProperties: false
    required:
      [id, waveform, mass_class, nu0, mu, M, e0, gamma0, Phi0, theta_S, phi_S, iota0, alpha0, a, theta_K, phi_K, distance]
    properties:
      id:
        type: string
        pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"
        description: made of letters, digits, dots, dashes and underscores
      waveform: { enum: [ak, tak] }
      mass_class: { enum: [high, medium, low] }
      galaxy: { type: boolean }
      harmonics: { type: integer, minimum: 1, maximum: 100 }
      nu0: &number { type: number }
      mu: *number
      M: *number
      e0: *number
      gamma0: *number
      Phi0: *number
      theta_S: *number
      phi_S: *number
      iota0: *number
      alpha0: *number
      a: *number
      theta_K: *number
      phi_K: *number
      distance: *number
