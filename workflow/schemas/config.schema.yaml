# The shape of a config. Names and values of parameters are checked against their signatures.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
required: [studies]
properties:
  data_mirror: {type: [string, "null"]}
  device: {enum: [auto, cpu, cuda]}
  fits_per_gpu: {type: integer, minimum: 1}
  checkpoint_seconds: {type: number, minimum: 0}
  studies:
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/study"}

$defs:
  name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$"}
  names: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
  grid:
    type: object
    additionalProperties: {type: array, minItems: 1}
  study:
    type: object
    additionalProperties: false
    required: [dataset]
    properties:
      title: {type: string}
      question: {type: string}
      published:
        type: object
        additionalProperties: false
        required: [metric, values]
        properties:
          metric: {type: string}
          split: {enum: [train, tune, test]}
          values:
            type: object
            additionalProperties: {type: [number, object], additionalProperties: {type: number}}
      dataset:
        type: object
        required: [name]
        properties:
          name: {type: string}
          grid: {$ref: "#/$defs/grid"}
          views:
            type: [object, string]
            minProperties: 1
            propertyNames: {type: string}
            additionalProperties: {$ref: "#/$defs/file"}
          labels: {$ref: "#/$defs/column"}
          groups: {$ref: "#/$defs/column"}
          covariates: {$ref: "#/$defs/columns"}
          outcome: {$ref: "#/$defs/column"}
          metadata: {$ref: "#/$defs/table"}
      methods:
        type: [object, array]
        minProperties: 1
        minItems: 1
        items: {type: string}
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties:
          type: [object, "null"]
          properties:
            method: {type: string}
            grid: {$ref: "#/$defs/grid"}
            stop_on: {type: string}
            track: {$ref: "#/$defs/names"}
      seeds:
        type: [integer, array]
        minimum: 1
        maximum: 100000
        minItems: 1
        uniqueItems: true
        items: {type: integer, minimum: 0, maximum: 4294967295}
      metrics:
        type: [object, array]
        minProperties: 1
        minItems: 1
        items: {type: string}
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties:
          type: [object, "null"]
          properties:
            metric: {type: string}
            higher_is_better: {type: boolean}
            views: {$ref: "#/$defs/names"}
            splits: {type: array, minItems: 1, items: {enum: [train, tune, test]}}
      select:
        type: object
        additionalProperties: false
        properties:
          metric: {type: string}
          parameters: {$ref: "#/$defs/names"}
          by: {type: array, minItems: 1, items: {enum: [tune, other_seeds, reported]}}
      figures: {type: array, items: {type: string}}
      permutations: {type: integer, minimum: 19, maximum: 1000000}
      bootstrap: {type: integer, minimum: 2, maximum: 10000}
  file:
    type: [string, object]
    additionalProperties: false
    required: [file]
    properties:
      <<: &options
        file: {type: string}
        id: {type: [string, boolean, "null"]}
        header: {type: boolean}
        features_in_rows: {type: boolean}
        decimal: {enum: [".", ","]}
        encoding: {type: string}
        sheet: {type: string}
        modality: {type: string}
        drop: &patterns {type: [array, string], minItems: 1, items: {type: string}}
      keep: *patterns
      variable: {type: string}
      layer: {type: string}
      obsm: {type: string}
  column:
    type: [object, "null"]
    additionalProperties: false
    required: [file, column]
    properties:
      <<: *options
      column: {type: string}
  columns:
    type: [object, "null"]
    additionalProperties: false
    required: [file, columns]
    properties:
      <<: *options
      columns: *patterns
  table:
    type: [string, object, "null"]
    additionalProperties: false
    required: [file]
    properties:
      <<: *options
      keep: *patterns
