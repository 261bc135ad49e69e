$schema: https://json-schema.org/draft/2020-12/schema
description: One row of the injection sheet. Any source parameter may be a column too.
type: object
additionalProperties: false
required: [id]
properties:
  id:
    description: up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit
    type: string
    pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  waveform: &model { enum: [aak, aak-whole, ak, nk] }
  snr: { type: number, exclusiveMinimum: 0, maximum: 10000 }
  template: *model
  noise_seed: { type: [integer, "null"], minimum: 0 }
  detector: { enum: [taiji, lisa] }
  galaxy: { type: boolean }
  channels: { type: string }
  duration: { type: number }
  dt: { type: number }
  data: { type: string }
  group: { type: string }
