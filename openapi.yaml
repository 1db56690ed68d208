openapi: 3.1.0
info: {title: elengine, description: Empirical-likelihood inference and influence diagnostics for censored
    and longitudinal data., version: 0.2.0}
paths:
  /v1/datasets:
    post:
      tags: [datasets]
      summary: Upload Dataset
      description: Store a table. The media type, else the file name, picks the format; CSV otherwise.
      operationId: upload_dataset
      security:
      - key: []
      parameters:
      - name: format
        in: query
        required: false
        schema:
          anyOf:
          - enum: [csv, xlsx, parquet, json, ndjson, sas7bdat, xpt, dta, sav]
            type: string
          - {type: 'null'}
          description: Overrides the media type and the file name. `csv` covers every separator.
          title: Format
        description: Overrides the media type and the file name. `csv` covers every separator.
      - name: encoding
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, pattern: '^[\w-]{1,40}$'}
          - {type: 'null'}
          description: Such as `windows-1250`. Needed only if too few words show the code page.
          title: Encoding
        description: Such as `windows-1250`. Needed only if too few words show the code page.
      - name: separator
        in: query
        required: false
        schema:
          anyOf:
          - enum: [comma, semicolon, tab, pipe, space]
            type: string
          - {type: 'null'}
          title: Separator
      - name: decimal
        in: query
        required: false
        schema:
          anyOf:
          - enum: [point, comma]
            type: string
          - {type: 'null'}
          description: Whether 1.234 and 1,234 are about one or over a thousand.
          title: Decimal
        description: Whether 1.234 and 1,234 are about one or over a thousand.
      - name: sheet
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, maxLength: 100}
          - {type: 'null'}
          description: The name of a workbook's sheet, or of a table in a SAS transport file.
          title: Sheet
        description: The name of a workbook's sheet, or of a table in a SAS transport file.
      - name: header_row
        in: query
        required: false
        schema:
          anyOf:
          - {type: integer, maximum: 100, minimum: 1}
          - {type: 'null'}
          description: The row that names the columns, counting every row of the file from 1.
          title: Header Row
        description: The row that names the columns, counting every row of the file from 1.
      - name: footer_rows
        in: query
        required: false
        schema:
          anyOf:
          - {type: integer, maximum: 100, minimum: 0}
          - {type: 'null'}
          description: How many filled rows at the end, such as totals or notes, are not data.
          title: Footer Rows
        description: How many filled rows at the end, such as totals or notes, are not data.
      - name: file_name
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, maxLength: 255}
          - {type: 'null'}
          description: 'For a raw body: its ending picks the format.'
          title: File Name
        description: 'For a raw body: its ending picks the format.'
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - {type: string, maxLength: 255}
          - {type: 'null'}
          description: For 24 hours, a repeat gives the first call's resource
          title: Idempotency-Key
        description: For 24 hours, a repeat gives the first call's resource
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Dataset'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
      requestBody:
        required: true
        content:
          text/csv:
            schema: {type: string}
            example: 'time,event

              5,1

              8,0

              12,1

              '
          application/octet-stream:
            schema: {type: string, format: binary}
          multipart/form-data:
            schema:
              type: object
              properties:
                file: {type: string, format: binary}
              required: [file]
    get:
      tags: [datasets]
      summary: List Datasets
      operationId: list_datasets
      security:
      - key: []
      parameters:
      - name: limit
        in: query
        required: false
        schema: {type: integer, maximum: 1000, minimum: 1, default: 100, title: Limit}
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - {type: integer, minimum: 0, exclusiveMaximum: 9223372036854775808}
          - {type: 'null'}
          description: From `next`
          title: Cursor
        description: From `next`
      - name: created_after
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created After
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      - name: created_before
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created Before
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Page_Dataset_'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/datasets/{dataset_id}:
    get:
      tags: [datasets]
      summary: Get Dataset
      operationId: get_dataset
      security:
      - key: []
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema: {type: string, title: Dataset Id}
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Dataset'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
    delete:
      tags: [datasets]
      summary: Delete Dataset
      description: Delete the file, and every job and result made from it.
      operationId: delete_dataset
      security:
      - key: []
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema: {type: string, title: Dataset Id}
      - name: keep_results
        in: query
        required: false
        schema: {type: boolean, description: 'Keep the jobs, and their results without patient-level output',
          default: false, title: Keep Results}
        description: Keep the jobs, and their results without patient-level output
      responses:
        '204': {description: Successful Response}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/jobs:
    post:
      tags: [jobs]
      summary: Submit Job
      description: Check an analysis against its data, then queue it.
      operationId: submit_job
      security:
      - key: []
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - {type: string, maxLength: 255}
          - {type: 'null'}
          description: For 24 hours, a repeat gives the first call's resource
          title: Idempotency-Key
        description: For 24 hours, a repeat gives the first call's resource
      - name: prefer
        in: header
        required: false
        schema: {type: string, description: '`wait=N` waits up to N seconds for the end', default: '',
          title: Prefer}
        description: '`wait=N` waits up to N seconds for the end'
      responses:
        '202':
          description: The job is queued
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobWithResult'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        '200':
          description: It ended while the caller waited
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobWithResult'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/JobRequest'}
            examples:
              functional:
                summary: The mean age at death under delayed entry, tested against 62
                value:
                  analysis:
                    kind: functional
                    outcome: {time: age, event: died, entry: entry}
                    parameters:
                    - {type: mean}
                    'null': [62]
                  data:
                    entry: [51, 58, 55, 28, 25, 48, 47, 25, 31, 30, 33, 43, 45, 35, 36]
                    age: [52, 59, 57, 50, 57, 59, 61, 61, 62, 67, 68, 69, 69, 65, 76]
                    died: [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 1]
              survival_curve:
                summary: The curve, its median, and survival at 10 and 20 weeks
                value:
                  analysis:
                    kind: survival_curve
                    outcome: {time: weeks, event: relapsed}
                    times: [10, 20]
                  data:
                    weeks: [6, 6, 6, 6, 7, 9, 10, 10, 11, 13, 16, 17, 19, 20, 22, 23, 25, 32, 32, 34,
                      35]
                    relapsed: [1, 1, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0]
              comparison:
                summary: How much longer remission lasts on the drug, over the first 23 weeks
                value:
                  analysis:
                    kind: comparison
                    outcome: {time: weeks, event: relapsed}
                    group: arm
                    parameter: {type: restricted_mean, horizon: 23}
                  data:
                    arm: [control, control, control, control, control, control, control, control, control,
                      control, control, control, control, control, control, control, control, control,
                      control, control, control, drug, drug, drug, drug, drug, drug, drug, drug, drug,
                      drug, drug, drug, drug, drug, drug, drug, drug, drug, drug, drug, drug]
                    weeks: [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23, 6,
                      6, 6, 6, 7, 9, 10, 10, 11, 13, 16, 17, 19, 20, 22, 23, 25, 32, 32, 34, 35]
                    relapsed: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                      0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0]
              provider_profile:
                summary: Deaths within 30 days on three wards, against those expected from age
                value:
                  analysis:
                    kind: provider_profile
                    outcome: {time: days, event: died}
                    provider: ward
                    covariates: age
                    horizon: 30
                    diagnostics: {}
                  data:
                    ward: [A, A, A, A, A, A, A, A, B, B, B, B, B, B, B, B, C, C, C, C, C, C, C, C]
                    days: [1, 2, 2, 3, 4, 5, 7, 9, 12, 30, 45, 60, 60, 75, 90, 90, 8, 25, 40, 55, 70,
                      90, 90, 90]
                    died: [1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0]
                    age: [78, 66, 81, 70, 59, 74, 63, 68, 77, 62, 80, 71, 58, 69, 65, 73, 72, 83, 61,
                      76, 67, 57, 79, 64]
              transformation_model:
                summary: A Cox model, and the patients who drive it
                value:
                  analysis:
                    kind: transformation_model
                    outcome: {time: months, event: died}
                    covariates: age + treated
                    diagnostics: {}
                  data:
                    months: [3, 5, 6, 8, 8, 11, 14, 17, 21, 24, 30, 36]
                    died: [1, 1, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0]
                    age: [74, 61, 69, 70, 57, 66, 72, 54, 63, 55, 67, 58]
                    treated: [0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 0, 1]
              aft_model:
                summary: How much longer remission lasts under maintenance chemotherapy
                value:
                  analysis:
                    kind: aft_model
                    outcome: {time: weeks, event: relapsed}
                    covariates: maintained
                  data:
                    weeks: [9, 13, 13, 18, 23, 28, 31, 34, 45, 48, 161, 5, 5, 8, 8, 12, 16, 23, 27, 30,
                      33, 43, 45]
                    relapsed: [1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1]
                    maintained: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
              estimating_equations:
                summary: Length of stay by age, with empirical-likelihood intervals
                value:
                  analysis:
                    kind: estimating_equations
                    outcome: {value: days}
                    covariates: age
                    family: poisson
                    inference: empirical_likelihood
                  data:
                    days: [2, 4, 3, 7, 5, 4, 9, 6, 12, 8, 7, 15]
                    age: [34, 41, 45, 52, 55, 58, 63, 66, 71, 74, 78, 85]
              longitudinal_model:
                summary: Haemoglobin after surgery, with a random level for each patient
                value:
                  analysis:
                    kind: longitudinal_model
                    outcome: {value: haemoglobin}
                    time: day
                    subject: patient
                    covariates: arm
                    diagnostics: {}
                  data:
                    patient: [A, A, A, A, A, B, B, B, B, B, C, C, C, C, C, D, D, D, D, D, E, E, E, E,
                      E, F, F, F, F, F]
                    arm: [control, control, control, control, control, control, control, control, control,
                      control, control, control, control, control, control, iron, iron, iron, iron, iron,
                      iron, iron, iron, iron, iron, iron, iron, iron, iron, iron]
                    day: [0, 2, 7, 14, 28, 0, 2, 7, 14, 28, 0, 2, 7, 14, 28, 0, 2, 7, 14, 28, 0, 2, 7,
                      14, 28, 0, 2, 7, 14, 28]
                    haemoglobin: [131, 108, 104, 113, 124, 122, 103, 95, 106, 112, 140, 121, 112, 119,
                      133, 135, 119, 113, 127, 136, 127, 106, 108, 116, 131, 144, 125, 123, 130, 141]
              robust_longitudinal_model:
                summary: Haemoglobin after surgery, by a fit that resists outlying values
                value:
                  analysis:
                    kind: robust_longitudinal_model
                    outcome: {value: haemoglobin}
                    time: day
                    subject: patient
                    covariates: arm
                    loss: {type: huber}
                    empirical_likelihood: true
                  data:
                    patient: [A, A, A, A, A, B, B, B, B, B, C, C, C, C, C, D, D, D, D, D, E, E, E, E,
                      E, F, F, F, F, F]
                    arm: [control, control, control, control, control, control, control, control, control,
                      control, control, control, control, control, control, iron, iron, iron, iron, iron,
                      iron, iron, iron, iron, iron, iron, iron, iron, iron, iron]
                    day: [0, 2, 7, 14, 28, 0, 2, 7, 14, 28, 0, 2, 7, 14, 28, 0, 2, 7, 14, 28, 0, 2, 7,
                      14, 28, 0, 2, 7, 14, 28]
                    haemoglobin: [131, 108, 104, 113, 124, 122, 103, 95, 106, 112, 140, 121, 112, 119,
                      133, 135, 119, 113, 127, 136, 127, 106, 108, 116, 131, 144, 125, 123, 130, 141]
              simulation:
                summary: Does the interval for a restricted mean cover, with 40 patients and 30% censored?
                value:
                  analysis:
                    kind: simulation
                    design:
                      type: survival
                      size: 40
                      event: {distribution: weibull, shape: 1.5, scale: 12}
                      censoring: {distribution: uniform, min: 0, max: 1}
                      censored_proportion: 0.3
                    analyses:
                    - kind: functional
                      outcome: {time: time, event: event}
                      parameters:
                      - {type: restricted_mean, horizon: 12}
                    runs: 50
    get:
      tags: [jobs]
      summary: List Jobs
      operationId: list_jobs
      security:
      - key: []
      parameters:
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - enum: [queued, running, succeeded, failed, cancelled]
            type: string
          - {type: 'null'}
          title: Status
      - name: label
        in: query
        required: false
        schema:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Label
      - name: batch
        in: query
        required: false
        schema:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Batch
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Dataset
      - name: limit
        in: query
        required: false
        schema: {type: integer, maximum: 1000, minimum: 1, default: 100, title: Limit}
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - {type: integer, minimum: 0, exclusiveMaximum: 9223372036854775808}
          - {type: 'null'}
          description: From `next`
          title: Cursor
        description: From `next`
      - name: created_after
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created After
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      - name: created_before
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created Before
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Page_Job_'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/jobs/{job_id}:
    get:
      tags: [jobs]
      summary: Get Job
      operationId: get_job
      security:
      - key: []
      parameters:
      - name: job_id
        in: path
        required: true
        schema: {type: string, title: Job Id}
      - name: prefer
        in: header
        required: false
        schema: {type: string, description: '`wait=N` waits up to N seconds for the end', default: '',
          title: Prefer}
        description: '`wait=N` waits up to N seconds for the end'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobWithResult'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
    delete:
      tags: [jobs]
      summary: Delete Job
      description: Stop the job, and delete it with its result and inline data.
      operationId: delete_job
      security:
      - key: []
      parameters:
      - name: job_id
        in: path
        required: true
        schema: {type: string, title: Job Id}
      responses:
        '204': {description: Successful Response}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/jobs/{job_id}/cancel:
    post:
      tags: [jobs]
      summary: Cancel Job
      description: Stop the work. A job that has ended stays as it is.
      operationId: cancel_job
      security:
      - key: []
      parameters:
      - name: job_id
        in: path
        required: true
        schema: {type: string, title: Job Id}
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/labels:
    get:
      tags: [results]
      summary: List Labels
      description: The labels by name. `created_before` and `created_after` apply to `submitted_at`.
      operationId: list_labels
      security:
      - key: []
      parameters:
      - name: limit
        in: query
        required: false
        schema: {type: integer, maximum: 1000, minimum: 1, default: 100, title: Limit}
      - name: cursor
        in: query
        required: false
        schema: {type: string, description: From `next`, default: '', title: Cursor}
        description: From `next`
      - name: created_after
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created After
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      - name: created_before
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created Before
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Page_Label_'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/jobs/{job_id}/result:
    get:
      tags: [results]
      summary: Job Result
      description: The result. 404 until it is ready; 409 if the job failed or was cancelled.
      operationId: job_result
      security:
      - key: []
      parameters:
      - name: job_id
        in: path
        required: true
        schema: {type: string, title: Job Id}
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - {$ref: '#/components/schemas/FunctionalResult'}
                - {$ref: '#/components/schemas/SurvivalCurveResult'}
                - {$ref: '#/components/schemas/ComparisonResult'}
                - {$ref: '#/components/schemas/ProviderProfileResult'}
                - {$ref: '#/components/schemas/TransformationModelResult'}
                - {$ref: '#/components/schemas/AftModelResult'}
                - {$ref: '#/components/schemas/EstimatingEquationsResult'}
                - {$ref: '#/components/schemas/LongitudinalModelResult'}
                - {$ref: '#/components/schemas/RobustLongitudinalModelResult'}
                - {$ref: '#/components/schemas/SimulationResult'}
                - {$ref: '#/components/schemas/Subgroups_FunctionalResult_'}
                - {$ref: '#/components/schemas/Subgroups_SurvivalCurveResult_'}
                - {$ref: '#/components/schemas/Subgroups_ComparisonResult_'}
                - {$ref: '#/components/schemas/Subgroups_ProviderProfileResult_'}
                - {$ref: '#/components/schemas/Subgroups_TransformationModelResult_'}
                - {$ref: '#/components/schemas/Subgroups_AftModelResult_'}
                - {$ref: '#/components/schemas/Subgroups_EstimatingEquationsResult_'}
                - {$ref: '#/components/schemas/Subgroups_LongitudinalModelResult_'}
                - {$ref: '#/components/schemas/Subgroups_RobustLongitudinalModelResult_'}
                title: Response Job Result
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/jobs/{job_id}/summary:
    get:
      tags: [results]
      summary: Job Summary
      description: The findings in words, with the main tables.
      operationId: job_summary
      security:
      - key: []
      parameters:
      - name: job_id
        in: path
        required: true
        schema: {type: string, title: Job Id}
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Summary'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/jobs/{job_id}/tables/{table_name}.csv:
    get:
      tags: [results]
      summary: Job Table
      operationId: job_table
      security:
      - key: []
      parameters:
      - name: table_name
        in: path
        required: true
        schema: {type: string, title: Table Name}
      - name: job_id
        in: path
        required: true
        schema: {type: string, title: Job Id}
      responses:
        '200':
          description: One flat table of the result
          content:
            text/csv:
              schema: {type: string}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/jobs/{job_id}/report:
    get:
      tags: [results]
      summary: Job Report
      operationId: job_report
      security:
      - key: []
      parameters:
      - name: job_id
        in: path
        required: true
        schema: {type: string, title: Job Id}
      - name: token
        in: query
        required: false
        schema:
          anyOf:
          - {type: string}
          - {type: 'null'}
          description: From `links.report`; replaces the key
          title: Token
        description: From `links.report`; replaces the key
      responses:
        '200':
          description: One self-contained page
          content:
            text/html:
              schema: {type: string}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/labels/{label}/result:
    get:
      tags: [results]
      summary: Label Result
      description: The result. 404 until it is ready; 409 if the job failed or was cancelled.
      operationId: label_result
      security:
      - key: []
      parameters:
      - name: label
        in: path
        required: true
        schema: {type: string, title: Label}
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                anyOf:
                - {$ref: '#/components/schemas/FunctionalResult'}
                - {$ref: '#/components/schemas/SurvivalCurveResult'}
                - {$ref: '#/components/schemas/ComparisonResult'}
                - {$ref: '#/components/schemas/ProviderProfileResult'}
                - {$ref: '#/components/schemas/TransformationModelResult'}
                - {$ref: '#/components/schemas/AftModelResult'}
                - {$ref: '#/components/schemas/EstimatingEquationsResult'}
                - {$ref: '#/components/schemas/LongitudinalModelResult'}
                - {$ref: '#/components/schemas/RobustLongitudinalModelResult'}
                - {$ref: '#/components/schemas/SimulationResult'}
                - {$ref: '#/components/schemas/Subgroups_FunctionalResult_'}
                - {$ref: '#/components/schemas/Subgroups_SurvivalCurveResult_'}
                - {$ref: '#/components/schemas/Subgroups_ComparisonResult_'}
                - {$ref: '#/components/schemas/Subgroups_ProviderProfileResult_'}
                - {$ref: '#/components/schemas/Subgroups_TransformationModelResult_'}
                - {$ref: '#/components/schemas/Subgroups_AftModelResult_'}
                - {$ref: '#/components/schemas/Subgroups_EstimatingEquationsResult_'}
                - {$ref: '#/components/schemas/Subgroups_LongitudinalModelResult_'}
                - {$ref: '#/components/schemas/Subgroups_RobustLongitudinalModelResult_'}
                title: Response Label Result
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/labels/{label}/summary:
    get:
      tags: [results]
      summary: Label Summary
      description: The findings in words, with the main tables.
      operationId: label_summary
      security:
      - key: []
      parameters:
      - name: label
        in: path
        required: true
        schema: {type: string, title: Label}
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Summary'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/labels/{label}/tables/{table_name}.csv:
    get:
      tags: [results]
      summary: Label Table
      operationId: label_table
      security:
      - key: []
      parameters:
      - name: table_name
        in: path
        required: true
        schema: {type: string, title: Table Name}
      - name: label
        in: path
        required: true
        schema: {type: string, title: Label}
      responses:
        '200':
          description: One flat table of the result
          content:
            text/csv:
              schema: {type: string}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/labels/{label}/report:
    get:
      tags: [results]
      summary: Label Report
      operationId: label_report
      security:
      - key: []
      parameters:
      - name: label
        in: path
        required: true
        schema: {type: string, title: Label}
      responses:
        '200':
          description: One self-contained page
          content:
            text/html:
              schema: {type: string}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/batches/{batch_id}/report:
    get:
      tags: [batches]
      summary: Batch Report
      description: Every job's report in submitted order. 404 until all have ended; 413 past 100 jobs.
      operationId: batch_report
      security:
      - key: []
      parameters:
      - name: batch_id
        in: path
        required: true
        schema: {type: string, title: Batch Id}
      - name: token
        in: query
        required: false
        schema:
          anyOf:
          - {type: string}
          - {type: 'null'}
          description: From `links.report`; replaces the key
          title: Token
        description: From `links.report`; replaces the key
      responses:
        '200':
          description: One self-contained page
          content:
            text/html:
              schema: {type: string}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/batches:
    post:
      tags: [batches]
      summary: Submit Batch
      description: Queue jobs. By default one invalid specification refuses all; bad rows fail one job.
      operationId: submit_batch
      security:
      - key: []
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - {type: string, maxLength: 255}
          - {type: 'null'}
          description: For 24 hours, a repeat gives the first call's resource
          title: Idempotency-Key
        description: For 24 hours, a repeat gives the first call's resource
      - name: prefer
        in: header
        required: false
        schema: {type: string, description: '`wait=N` waits up to N seconds for the end', default: '',
          title: Prefer}
        description: '`wait=N` waits up to N seconds for the end'
      responses:
        '202':
          description: The batch is queued
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Batch'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        '200':
          description: It ended while the caller waited
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Batch'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/BatchRequest'}
            examples:
              two_jobs:
                value:
                  jobs:
                  - analysis:
                      kind: functional
                      outcome: {time: age, event: died, entry: entry}
                      parameters:
                      - {type: mean}
                      'null': [62]
                    data:
                      entry: [51, 58, 55, 28, 25, 48, 47, 25, 31, 30, 33, 43, 45, 35, 36]
                      age: [52, 59, 57, 50, 57, 59, 61, 61, 62, 67, 68, 69, 69, 65, 76]
                      died: [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 1]
                  - analysis:
                      kind: functional
                      outcome: {time: age, event: died, entry: entry}
                      parameters:
                      - {type: mean}
                      'null': [62]
                    data:
                      entry: [51, 58, 55, 28, 25, 48, 47, 25, 31, 30, 33, 43, 45, 35, 36]
                      age: [52, 59, 57, 50, 57, 59, 61, 61, 62, 67, 68, 69, 69, 65, 76]
                      died: [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 1]
    get:
      tags: [batches]
      summary: List Batches
      operationId: list_batches
      security:
      - key: []
      parameters:
      - name: limit
        in: query
        required: false
        schema: {type: integer, maximum: 1000, minimum: 1, default: 100, title: Limit}
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - {type: integer, minimum: 0, exclusiveMaximum: 9223372036854775808}
          - {type: 'null'}
          description: From `next`
          title: Cursor
        description: From `next`
      - name: created_after
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created After
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      - name: created_before
        in: query
        required: false
        schema:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
          title: Created Before
        description: An ISO 8601 date or time, itself excluded; UTC unless it has an offset
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Page_Batch_'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/batches/{batch_id}:
    get:
      tags: [batches]
      summary: Get Batch
      operationId: get_batch
      security:
      - key: []
      parameters:
      - name: batch_id
        in: path
        required: true
        schema: {type: string, title: Batch Id}
      - name: prefer
        in: header
        required: false
        schema: {type: string, description: '`wait=N` waits up to N seconds for the end', default: '',
          title: Prefer}
        description: '`wait=N` waits up to N seconds for the end'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Batch'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
    delete:
      tags: [batches]
      summary: Delete Batch
      description: Stop the batch, and delete its jobs with their results and inline data.
      operationId: delete_batch
      security:
      - key: []
      parameters:
      - name: batch_id
        in: path
        required: true
        schema: {type: string, title: Batch Id}
      responses:
        '204': {description: Successful Response}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/batches/{batch_id}/results:
    get:
      tags: [batches]
      summary: Batch Results
      description: 'The jobs as they stand now: one that has not succeeded has a null `result`.'
      operationId: batch_results
      security:
      - key: []
      parameters:
      - name: batch_id
        in: path
        required: true
        schema: {type: string, title: Batch Id}
      responses:
        '200':
          description: One job a line, with its `result`, in submitted order
          content:
            application/x-ndjson:
              schema: {type: string}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /v1/batches/{batch_id}/cancel:
    post:
      tags: [batches]
      summary: Cancel Batch
      description: Stop the jobs that have not ended. The others keep their results.
      operationId: cancel_batch
      security:
      - key: []
      parameters:
      - name: batch_id
        in: path
        required: true
        schema: {type: string, title: Batch Id}
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Batch'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /health/live:
    get:
      tags: [health]
      summary: Live
      operationId: live
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /health/ready:
    get:
      tags: [health]
      summary: Ready
      description: 200 if the database and the storage accept a write; otherwise 503, within 5 seconds.
      operationId: ready
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Readiness'}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
  /metrics:
    get:
      tags: [health]
      summary: Read Metrics
      operationId: read_metrics
      responses:
        '200':
          description: For Prometheus
          content:
            text/plain:
              schema: {type: string}
        4XX:
          description: A refusal, with a stable `code`
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
        5XX:
          description: The service is at fault, or unreachable
          content:
            application/problem+json:
              schema: {$ref: '#/components/schemas/Problem'}
      security:
      - key: []
components:
  schemas:
    AdjustedCurve:
      properties:
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        survival:
          items:
            type: [number, 'null']
          type: array
          title: Survival
      type: object
      required: [time, survival]
      title: AdjustedCurve
      description: "The Kaplan\u2013Meier curve of the times, each moved by the model to the mean covariates."
    AdjustmentRequest:
      additionalProperties: false
      description: Weight two groups by their propensity, so that they are alike in the covariates.
      properties:
        covariates: {description: What is known of a patient before the group is decided., minLength: 1,
          title: Covariates, type: string}
        method:
          default: overlap
          description: '`overlap` describes patients who could be in either group, and `inverse_probability`
            all.'
          enum: [overlap, inverse_probability]
          title: Method
          type: string
      required: [covariates]
      title: AdjustmentRequest
      type: object
    AdjustmentResult:
      properties:
        method:
          type: string
          enum: [overlap, inverse_probability]
          title: Method
        coefficients:
          items: {$ref: '#/components/schemas/PropensityCoefficient'}
          type: array
          title: Coefficients
          description: Of the log odds of being outside the reference group, with the intercept first.
        balance:
          items: {$ref: '#/components/schemas/CovariateBalance'}
          type: array
          title: Balance
        unadjusted: {$ref: '#/components/schemas/UnadjustedContrast'}
        propensity_histogram: {$ref: '#/components/schemas/PropensityHistogram'}
      type: object
      required: [method, coefficients, balance, unadjusted, propensity_histogram]
      title: AdjustmentResult
    AftModelAnalysis:
      additionalProperties: false
      description: A linear model for the (log) time, with no assumed distribution for its errors.
      properties:
        kind: {const: aft_model, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        outcome:
          description: Exact or right-censored, with no delayed entry.
          oneOf:
          - {$ref: '#/components/schemas/TimeOutcome'}
          - {$ref: '#/components/schemas/ValueOutcome'}
          title: Outcome
        covariates: {minLength: 1, title: Covariates, type: string}
        transform:
          default: log
          description: The transformation of the time. Under `log`, times must be positive.
          enum: [log, none]
          title: Transform
          type: string
        method:
          default: gehan
          description: '`gehan` and `log_rank` have no intercept.'
          enum: [gehan, log_rank, buckley_james, least_squares, quantile]
          title: Method
          type: string
        probability: {default: 0.5, description: The quantile that the method `quantile` fits., maximum: 0.999999,
          minimum: 1.0e-06, title: Probability, type: number}
        score_form:
          default: martingale
          description: The equations of `buckley_james`. `redistributed` gives emplik's (Zhou and Li 2008).
          enum: [martingale, redistributed]
          title: Score Form
          type: string
        'null':
          anyOf:
          - items: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
            maxItems: 10000
            type: array
          - {type: 'null'}
          default: null
          description: 'One value for each coefficient: a joint test.'
          title: 'Null'
        intervals: {default: true, description: 'False skips each coefficient''s interval and test, which
            take most of the time.', title: Intervals, type: boolean}
        calibration:
          default: f
          description: "`chi_square` is the textbook method: the \u03C7\xB2 distribution, and Kaplan\u2013\
            Meier weights for\n`least_squares` and `quantile` however short the follow-up."
          enum: [f, chi_square]
          title: Calibration
          type: string
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/OneStepDiagnosticsRequest'}
          - {type: 'null'}
          default: null
      required: [kind, outcome, covariates]
      title: AftModelAnalysis
      type: object
    AftModelResult:
      properties:
        kind: {type: string, const: aft_model, title: Kind, default: aft_model}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        method:
          type: string
          enum: [gehan, log_rank, buckley_james, least_squares, quantile]
          title: Method
        calibration:
          anyOf:
          - {$ref: '#/components/schemas/CalibrationMethod'}
          - {type: 'null'}
        weighting:
          anyOf:
          - type: string
            enum: [kaplan_meier, fitted_quantile]
          - {type: 'null'}
          title: Weighting
          description: How `least_squares` and `quantile` allow for censoring; null for the other methods.
        coefficients:
          items: {$ref: '#/components/schemas/RatioCoefficient'}
          type: array
          title: Coefficients
          description: 'Each statistic is the profile likelihood ratio at zero, and there are no standard
            errors.

            With the weighting `fitted_quantile` there are, and the statistics are Wald''s.'
        reference_levels:
          additionalProperties: {type: string}
          type: object
          title: Reference Levels
          description: The level of each categorical factor that its other levels are compared with.
          default: {}
        converged: {type: boolean, title: Converged, description: 'False if the iteration cycled and no
            solution was located; the estimate is then the mean of

            the cycle.'}
        test:
          anyOf:
          - {$ref: '#/components/schemas/Test'}
          - {type: 'null'}
        term_tests:
          items: {$ref: '#/components/schemas/TermTest'}
          type: array
          title: Term Tests
          description: Empty, like `spline_curves`, unless the coefficients have standard errors.
          default: []
        spline_curves:
          items: {$ref: '#/components/schemas/SplineCurve'}
          type: array
          title: Spline Curves
          default: []
        adjusted_curve: {$ref: '#/components/schemas/AdjustedCurve'}
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/DeletionDiagnostics'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, method, calibration, weighting, coefficients, reference_levels,
        converged, test, term_tests, spline_curves, adjusted_curve, diagnostics]
      title: AftModelResult
    AlteredTimes:
      additionalProperties: false
      description: Rows that become events at the wrong time.
      properties:
        rows:
          items: {minimum: 1, type: integer}
          maxItems: 100
          minItems: 1
          title: Rows
          type: array
        to:
          anyOf:
          - enum: [earliest, latest, opposite_extreme]
            type: string
          - {maximum: 1000000000000.0, minimum: 1.0e-12, type: number}
          default: opposite_extreme
          description: 'Before or after every other time; to whichever of these the row''s covariates
            least predict;

            or, given a number, to that multiple of its time.'
          title: To
      required: [rows]
      title: AlteredTimes
      type: object
    AlteredValues:
      additionalProperties: false
      properties:
        rows:
          items: {minimum: 1, type: integer}
          maxItems: 100
          minItems: 1
          title: Rows
          type: array
        shift: {description: What is added to their values., maximum: 1000000000000.0, minimum: -1000000000000.0,
          title: Shift, type: number}
      required: [rows, shift]
      title: AlteredValues
      type: object
    AnalysisSummary:
      properties:
        name: {type: string, title: Name}
        kind: {type: string, title: Kind}
        confidence: {type: number, title: Confidence}
        parameters:
          items: {$ref: '#/components/schemas/ParameterSummary'}
          type: array
          title: Parameters
        rejection_rate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Rejection Rate
          description: That of the first of `tests`.
        tests:
          items: {$ref: '#/components/schemas/HypothesisSummary'}
          type: array
          title: Tests
          description: The analysis's own test first; then its others, and each coefficient's test of
            0.
        failed_runs: {type: integer, title: Failed Runs, description: No other figure includes them.}
        failures:
          items: {$ref: '#/components/schemas/RunFailures'}
          type: array
          title: Failures
        warning_counts:
          additionalProperties: {type: integer}
          type: object
          title: Warning Counts
          description: The runs that raised each warning.
        altered_rows:
          items: {$ref: '#/components/schemas/ScreenSummary'}
          type: array
          title: Altered Rows
          description: Needs altered rows in the design, and `diagnostics` in the analysis.
      type: object
      required: [name, kind, confidence, parameters, rejection_rate, tests, failed_runs, failures, warning_counts,
        altered_rows]
      title: AnalysisSummary
    AnalysisWarning:
      properties:
        code: {$ref: '#/components/schemas/WarningCode'}
        message: {type: string, title: Message}
      type: object
      required: [code, message]
      title: AnalysisWarning
      description: A warning that affects the interpretation of the result.
    Band:
      properties:
        type:
          type: string
          enum: [hall_wellner, equal_precision]
          title: Type
        critical_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Critical Value
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
      type: object
      required: [type, critical_value, time, lower, upper, reason]
      title: Band
      description: A simultaneous band over the event times in its range with positive survival.
    BandRequest:
      additionalProperties: false
      description: Limits that hold at all event times from `from` to `to` at once.
      properties:
        type:
          enum: [hall_wellner, equal_precision]
          title: Type
          type: string
        from:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          title: From
        to:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          title: To
      required: [type]
      title: BandRequest
      type: object
    BaselineConstraint:
      additionalProperties: false
      description: Survival that is known exactly for one covariate profile, as from a large registry.
      properties:
        row:
          additionalProperties:
            anyOf:
            - {type: boolean}
            - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
            - {type: number}
            - {type: string}
          description: A value for every column of the formula, and for `strata`.
          title: Row
          type: object
        times:
          items: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          maxItems: 100
          minItems: 1
          title: Times
          type: array
        survival:
          items: {exclusiveMaximum: 1, exclusiveMinimum: 0, type: number}
          maxItems: 100
          minItems: 1
          title: Survival
          type: array
        start_time:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          description: '`survival` is conditional on reaching this time; by default, the earliest entry.'
          title: Start Time
      required: [row, times, survival]
      title: BaselineConstraint
      type: object
    BaselineCurve:
      properties:
        stratum:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Stratum
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        after:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: After
          description: 'For interval-censored rows: survival falls somewhere in (after, time].'
        survival:
          items:
            type: [number, 'null']
          type: array
          title: Survival
      type: object
      required: [stratum, time, after, survival]
      title: BaselineCurve
      description: Survival at a stratum's event times, for the whole sample's mean covariates.
    Batch:
      properties:
        id: {type: string, title: Id}
        title:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Title
        status:
          type: string
          enum: [queued, running, succeeded, failed, cancelled]
          title: Status
          description: 'Once every job has ended: cancelled if it was, else failed if any job did, else
            cancelled if

            any job was cancelled or deleted, else succeeded.'
        size: {type: integer, title: Size, description: The number of jobs submitted.}
        counts: {$ref: '#/components/schemas/StatusCounts'}
        deleted: {type: integer, title: Deleted, description: 'The jobs that were deleted, alone or with
            their dataset. They count as cancelled.'}
        progress: {type: number, title: Progress}
        created_at: {type: string, format: date-time, title: Created At}
        links: {$ref: '#/components/schemas/BatchLinks'}
      type: object
      required: [id, title, status, size, counts, deleted, progress, created_at, links]
      title: Batch
    BatchLinks:
      properties:
        self: {type: string, title: Self}
        results: {type: string, title: Results}
        report: {type: string, title: Report, description: 'Signed, so it opens in a browser without a
            key.'}
        jobs: {type: string, title: Jobs}
      type: object
      required: [self, results, report, jobs]
      title: BatchLinks
    BatchRequest:
      additionalProperties: false
      properties:
        title:
          anyOf:
          - {maxLength: 200, minLength: 1, pattern: '^[^\x00-\x1f\x7f]+$', type: string}
          - {type: 'null'}
          default: null
          title: Title
        invalid_jobs:
          default: refuse
          description: With `fail`, a job that would be refused fails alone, and the others run.
          enum: [refuse, fail]
          title: Invalid Jobs
          type: string
        jobs:
          items: {$ref: '#/components/schemas/JobRequest'}
          minItems: 1
          title: Jobs
          type: array
      required: [jobs]
      title: BatchRequest
      type: object
    Bernoulli:
      additionalProperties: false
      properties:
        distribution: {const: bernoulli, title: Distribution, type: string}
        probability: {default: 0.5, exclusiveMaximum: 1, exclusiveMinimum: 0, title: Probability, type: number}
      required: [distribution]
      title: Bernoulli
      type: object
    Bootstrap:
      additionalProperties: false
      description: Take critical values and the p-value from resamples of the rows.
      properties:
        type: {const: bootstrap, title: Type, type: string}
        resamples: {default: 1999, maximum: 100000, minimum: 1, title: Resamples, type: integer}
        seed: {default: 0, exclusiveMaximum: 9223372036854775808, minimum: 0, title: Seed, type: integer}
      required: [type]
      title: Bootstrap
      type: object
    BoundsOutcome:
      additionalProperties: false
      description: The value lies in (lower, upper]. An empty bound is open; equal bounds are exact.
      properties:
        lower:
          description: With dates, its `end` is the last visit without the event.
          oneOf:
          - {type: string}
          - {$ref: '#/components/schemas/ElapsedTime'}
          title: Lower
        upper:
          description: With dates, its `end` is the first visit with the event.
          oneOf:
          - {type: string}
          - {$ref: '#/components/schemas/ElapsedTime'}
          title: Upper
      required: [lower, upper]
      title: BoundsOutcome
      type: object
    CalibrationMethod:
      properties:
        type:
          type: string
          enum: [f, chi_square, bootstrap, permutation]
          title: Type
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: 'The denominator degrees of freedom of F. Null for the other types, and where each
            estimate

            has its own `df`.'
      type: object
      required: [type, df]
      title: CalibrationMethod
      description: The distribution that the likelihood ratio statistic is referred to.
    ClusterFrailties:
      properties:
        cluster:
          items: {type: string}
          type: array
          title: Cluster
        frailty:
          items:
            type: [number, 'null']
          type: array
          title: Frailty
          description: The posterior mean of the factor that multiplies the cluster's hazard.
      type: object
      required: [cluster, frailty]
      title: ClusterFrailties
      description: One entry for each cluster of a shared frailty model, by first appearance.
    ClusterInfluences:
      properties:
        rows:
          items: {type: integer}
          type: array
          title: Rows
          description: The number of its rows.
        dfbeta:
          items:
            items:
              type: [number, 'null']
            type: array
          type: array
          title: Dfbeta
          description: The estimates less those without all its rows, in the order of `parameters`.
        cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Cook Distance
        empirical_cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Empirical Cook Distance
        cluster:
          items: {type: string}
          type: array
          title: Cluster
      type: object
      required: [rows, dfbeta, cook_distance, empirical_cook_distance, cluster]
      title: ClusterInfluences
    Coefficient:
      properties:
        name: {type: string, title: Name}
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: "On the \u03C7\xB2 scale."
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: "Of the t or F(1, df) distribution behind the interval and p-value; null for normal\
            \ or \u03C7\xB2."
      type: object
      required: [name, estimate, std_error, interval, statistic, p_value, reason, df]
      title: Coefficient
    ColumnSummary:
      properties:
        name: {type: string, title: Name}
        type:
          type: string
          enum: [integer, number, boolean, text, date, datetime]
          title: Type
        missing: {type: integer, title: Missing}
        levels:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Levels
          description: The column's values in order, if it has at most 20.
      type: object
      required: [name, type, missing, levels]
      title: ColumnSummary
    ComparedParameter:
      properties:
        type: {type: string, title: Type}
        at:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: At
        horizon:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Horizon
        of:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Of
        probability:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Probability
        weight:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Weight
        event_type:
          anyOf:
          - type: string
            enum: [event_of_interest, competing, any]
          - {type: 'null'}
          title: Event Type
          description: 'With `competing_values`: the event of interest, or the first event of `any` type.'
      type: object
      required: [type, at, horizon, of, probability, weight, event_type]
      title: ComparedParameter
      description: A mean that follow-up cuts short is reported as a restricted mean.
    ComparisonAnalysis:
      additionalProperties: false
      description: One parameter in each of several groups, each contrasted with a reference group.
      properties:
        kind: {const: comparison, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'The patient id column, where a patient has several rows. Each covers (entry, time],
            and they

            must not overlap.'
          title: Subject
        cluster:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: The column of independent units, such as hospitals. By default the subject, else
            the row.
          title: Cluster
        sampling_weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Positive weights, such as inverse probabilities of selection. Only their ratios
            matter.
          title: Sampling Weights
        outcome:
          oneOf:
          - {$ref: '#/components/schemas/TimeOutcome'}
          - {$ref: '#/components/schemas/BoundsOutcome'}
          - {$ref: '#/components/schemas/ValueOutcome'}
          title: Outcome
        covariance:
          anyOf:
          - enum: [model_based, sandwich, corrected_sandwich]
            type: string
          - {type: 'null'}
          default: null
          description: 'A sandwich divides each likelihood ratio by its design effect. The default is

            `corrected_sandwich` with `cluster`, `sampling_weights` or a subject with two events, and

            otherwise `model_based`, which takes the rows to be independent.'
          title: Covariance
        group: {title: Group, type: string}
        reference:
          anyOf:
          - {type: boolean}
          - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
          - {type: number}
          - {type: string}
          - {type: 'null'}
          default: null
          description: By default, the first level in sorted order.
          title: Reference
        parameter:
          discriminator:
            mapping: {cumulative_hazard: '#/components/schemas/CumulativeHazard', cumulative_incidence: '#/components/schemas/CumulativeIncidence',
              expectation: '#/components/schemas/Expectation', gray: '#/components/schemas/Gray', hazard_integral: '#/components/schemas/HazardIntegral',
              log_rank: '#/components/schemas/LogRank', mean: '#/components/schemas/Mean', mean_cumulative_count: '#/components/schemas/MeanCumulativeCount',
              quantile: '#/components/schemas/Quantile', restricted_mean: '#/components/schemas/RestrictedMean',
              restricted_mean_time_lost: '#/components/schemas/RestrictedMeanTimeLost', survival: '#/components/schemas/Survival',
              win_probability: '#/components/schemas/WinProbability'}
            propertyName: type
          oneOf:
          - {$ref: '#/components/schemas/Mean'}
          - {$ref: '#/components/schemas/RestrictedMean'}
          - {$ref: '#/components/schemas/Survival'}
          - {$ref: '#/components/schemas/Expectation'}
          - {$ref: '#/components/schemas/Quantile'}
          - {$ref: '#/components/schemas/CumulativeHazard'}
          - {$ref: '#/components/schemas/HazardIntegral'}
          - {$ref: '#/components/schemas/MeanCumulativeCount'}
          - {$ref: '#/components/schemas/CumulativeIncidence'}
          - {$ref: '#/components/schemas/RestrictedMeanTimeLost'}
          - {$ref: '#/components/schemas/LogRank'}
          - {$ref: '#/components/schemas/Gray'}
          - {$ref: '#/components/schemas/WinProbability'}
          title: Parameter
        contrast:
          default: difference
          description: Group minus, or over, reference.
          enum: [difference, ratio]
          title: Contrast
          type: string
        'null':
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          description: By default 0 for a difference, 1 for a ratio, and 0.5 for the win probability.
          title: 'Null'
        likelihood:
          default: distribution
          enum: [distribution, hazard_poisson, hazard_binomial]
          title: Likelihood
          type: string
        support:
          anyOf:
          - enum: [free, observed]
            type: string
          - {type: 'null'}
          default: null
          description: 'Where mass may sit. By default, free for survival and restricted means without
            delayed

            entry, and otherwise observed.'
          title: Support
        calibration:
          default: f
          description: 'The default corrects for small samples: F for an unrestricted mean and under

            `corrected_sandwich`, a continuity correction for quantiles, and a permutation for the log-rank

            test and Gray''s if a group is small. `chi_square` is the textbook method.'
          enum: [f, chi_square]
          title: Calibration
          type: string
        start_time:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          description: Condition on survival to this time.
          title: Start Time
        adjustment:
          anyOf:
          - {$ref: '#/components/schemas/AdjustmentRequest'}
          - {type: 'null'}
          default: null
          description: Adjust two groups for covariates. `covariance` then defaults to `corrected_sandwich`.
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/ComparisonDiagnosticsRequest'}
          - {type: 'null'}
          default: null
      required: [kind, outcome, group, parameter]
      title: ComparisonAnalysis
      type: object
    ComparisonDiagnostics:
      properties:
        parameters:
          items: {type: string}
          type: array
          title: Parameters
          description: The names of the entries of `dfbeta` and `estimates_without`.
        cases:
          anyOf:
          - {$ref: '#/components/schemas/DeletionCases'}
          - {type: 'null'}
        most_influential:
          anyOf:
          - items: {$ref: '#/components/schemas/DeletionInfluentialRow'}
            type: array
          - {type: 'null'}
          title: Most Influential
        subjects:
          anyOf:
          - {$ref: '#/components/schemas/SubjectInfluences'}
          - {type: 'null'}
        most_influential_subjects:
          anyOf:
          - items: {$ref: '#/components/schemas/InfluentialSubject'}
            type: array
          - {type: 'null'}
          title: Most Influential Subjects
        clusters:
          anyOf:
          - {$ref: '#/components/schemas/ClusterInfluences'}
          - {type: 'null'}
        most_influential_clusters:
          anyOf:
          - items: {$ref: '#/components/schemas/InfluentialCluster'}
            type: array
          - {type: 'null'}
          title: Most Influential Clusters
        sensitivity:
          anyOf:
          - {$ref: '#/components/schemas/Sensitivity'}
          - {type: 'null'}
      type: object
      required: [parameters, cases, most_influential, subjects, most_influential_subjects, clusters, most_influential_clusters,
        sensitivity]
      title: ComparisonDiagnostics
      description: '`parameters` are the groups of the contrasts, and `dfbeta` is exact.'
    ComparisonDiagnosticsRequest:
      additionalProperties: false
      description: Exact deletion of each cluster, if there are any; else of each subject, or each row.
      properties:
        sensitivity:
          anyOf:
          - {$ref: '#/components/schemas/SensitivityRequest'}
          - {type: 'null'}
          default: null
      title: ComparisonDiagnosticsRequest
      type: object
    ComparisonResult:
      properties:
        kind: {type: string, const: comparison, title: Kind, default: comparison}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        parameter: {$ref: '#/components/schemas/ComparedParameter'}
        horizon:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Horizon
          description: The time to which every group is restricted, if any.
        support:
          type: string
          enum: [free, observed]
          title: Support
        groups:
          items: {$ref: '#/components/schemas/GroupResult'}
          type: array
          title: Groups
          description: The reference first, then the others in sorted order.
        'null': {type: number, title: 'Null', description: The value that each contrast is tested against.}
        contrasts:
          items: {$ref: '#/components/schemas/ContrastResult'}
          type: array
          title: Contrasts
        test: {$ref: '#/components/schemas/Test', description: 'For two groups, that of the contrast.
            For more, that all are equal.'}
        test_statistic:
          type: string
          enum: [empirical_likelihood, score]
          title: Test Statistic
          description: '`score` for Gray''s test, and for a log-rank test of interval-censored rows or
            where a group

            has too few events for the likelihood ratio.'
          default: empirical_likelihood
        classical_test:
          anyOf:
          - {$ref: '#/components/schemas/Test'}
          - {type: 'null'}
          description: "For a log-rank test: the score test with the hypergeometric variance, referred\
            \ to \u03C7\xB2.\nUnder a sandwich `covariance` it has that variance, and the reference of\
            \ `test`. For Gray's\ntest: `test` without any permutation."
        calibration:
          anyOf:
          - {$ref: '#/components/schemas/CalibrationMethod'}
          - {type: 'null'}
          description: Where the p-value of `test` comes from.
        covariance:
          anyOf:
          - {$ref: '#/components/schemas/CovarianceMethod'}
          - {type: 'null'}
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: What divides the statistic of a log-rank `test` under a sandwich.
        resamples:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Resamples
          description: The number of permutations drawn, if any.
        adjustment:
          anyOf:
          - {$ref: '#/components/schemas/AdjustmentResult'}
          - {type: 'null'}
          description: If it is present, `groups` and `contrasts` hold the adjusted values.
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/ComparisonDiagnostics'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, parameter, horizon, support, groups, 'null', contrasts,
        test, test_statistic, classical_test, calibration, covariance, design_effect, resamples, adjustment,
        diagnostics]
      title: ComparisonResult
    Concordance:
      properties:
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
      type: object
      required: [estimate, std_error]
      title: Concordance
      description: Null if no two rows are comparable.
    Constant:
      additionalProperties: false
      description: Always the same value, such as a fixed length of follow-up.
      properties:
        distribution: {const: constant, title: Distribution, type: string}
        value: {maximum: 1000000000000.0, minimum: -1000000000000.0, title: Value, type: number}
      required: [distribution, value]
      title: Constant
      type: object
    ConstrainedFit:
      properties:
        coefficients:
          items: {$ref: '#/components/schemas/RatioCoefficient'}
          type: array
          title: Coefficients
        test: {$ref: '#/components/schemas/Test', description: That the data agree with the constraints.}
        log_likelihood:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Log Likelihood
        baseline:
          items: {$ref: '#/components/schemas/BaselineCurve'}
          type: array
          title: Baseline
        predictions:
          anyOf:
          - items: {$ref: '#/components/schemas/SurvivalPrediction'}
            type: array
          - {type: 'null'}
          title: Predictions
          description: Their limits are null.
      type: object
      required: [coefficients, test, log_likelihood, baseline, predictions]
      title: ConstrainedFit
      description: The fit under `baseline_constraints`. Its inference comes from the likelihood ratio.
    Contamination:
      additionalProperties: false
      description: 'An outlier component: the `probability` of an error with another standard deviation.'
      properties:
        probability: {exclusiveMaximum: 1, exclusiveMinimum: 0, title: Probability, type: number}
        sd: {maximum: 1000000000000.0, minimum: 1.0e-12, title: Sd, type: number}
      required: [probability, sd]
      title: Contamination
      type: object
    ContrastResult:
      properties:
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Under a sandwich `covariance`, except for a quantile.
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: The sandwich variance over that of independent rows. It divides the statistic.
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: The denominator degrees of freedom of the F distribution; null for any other calibration.
        group: {type: string, title: Group}
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        estimate_range:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Under interval censoring, the values that fit equally well; the estimate is their
            middle.
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        continuity_correction:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Continuity Correction
          description: 'For quantiles: what the interval and p-value add to the root of a positive `statistic`.'
      type: object
      required: [std_error, design_effect, df, group, estimate, estimate_range, interval, statistic, p_value,
        reason, continuity_correction]
      title: ContrastResult
      description: One group against the reference, with no adjustment for multiplicity.
    CountCurve:
      properties:
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        estimate:
          items:
            type: [number, 'null']
          type: array
          title: Estimate
        std_error:
          items:
            type: [number, 'null']
          type: array
          title: Std Error
      type: object
      required: [time, estimate, std_error]
      title: CountCurve
      description: The mean cumulative count at each time of a recurrent event.
    CovarianceMethod:
      properties:
        type:
          type: string
          enum: [model_based, sandwich, corrected_sandwich, adjusted]
          title: Type
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: "The degrees of freedom of the t and F distributions. Null for the normal and \u03C7\
            \xB2\ndistributions, and where each estimate has its own `df`."
      type: object
      required: [type, df]
      title: CovarianceMethod
      description: The variance estimator behind the standard errors.
    CovariateBalance:
      properties:
        name: {type: string, title: Name}
        standardized_difference_before:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Standardized Difference Before
        standardized_difference_after:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Standardized Difference After
      type: object
      required: [name, standardized_difference_before, standardized_difference_after]
      title: CovariateBalance
      description: The group's mean minus the reference's, in pooled unweighted standard deviations.
    CumulativeHazard:
      additionalProperties: false
      description: "The sum of the hazard's jumps up to `at`. Under the distribution likelihood, \u2212\
        log S."
      properties:
        type: {const: cumulative_hazard, title: Type, type: string}
        at: {maximum: 1.0e+70, minimum: -1.0e+70, title: At, type: number}
      required: [type, at]
      title: CumulativeHazard
      type: object
    CumulativeIncidence:
      additionalProperties: false
      description: The probability of the event of interest by `at`. It needs `competing_values`.
      properties:
        type: {const: cumulative_incidence, title: Type, type: string}
        at: {maximum: 1.0e+70, minimum: -1.0e+70, title: At, type: number}
      required: [type, at]
      title: CumulativeIncidence
      type: object
    Curve:
      properties:
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        estimate:
          items:
            type: [number, 'null']
          type: array
          title: Estimate
        std_error:
          items:
            type: [number, 'null']
          type: array
          title: Std Error
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
        df:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Df
          description: Of the t distribution behind each pair of limits; null for the normal distribution.
      type: object
      required: [time, estimate, std_error, lower, upper, df]
      title: Curve
      description: The time course of an average row, with pointwise limits.
    CurveEstimate:
      properties:
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Under a sandwich `covariance`, except for a quantile.
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: The sandwich variance over that of independent rows. It divides the statistic.
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: The denominator degrees of freedom of the F distribution; null for any other calibration.
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        estimate_range:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Under interval censoring, the values that fit equally well; the estimate is their
            middle.
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
      type: object
      required: [std_error, design_effect, df, estimate, estimate_range, interval, reason]
      title: CurveEstimate
    Dataset:
      properties:
        id: {type: string, title: Id}
        file_name:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: File Name
          description: Null if none was sent, and for a key without the scope `patients`.
        rows: {type: integer, title: Rows}
        sha256: {type: string, title: Sha256, description: Of the file as it was sent.}
        columns:
          items: {$ref: '#/components/schemas/ColumnSummary'}
          type: array
          title: Columns
        understood: {$ref: '#/components/schemas/DetectedFormat'}
        created_at: {type: string, format: date-time, title: Created At}
      type: object
      required: [id, file_name, rows, sha256, columns, understood, created_at]
      title: Dataset
    DeletionCases:
      properties:
        row:
          items: {type: integer}
          type: array
          title: Row
        id:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Id
        dfbeta:
          items:
            items:
              type: [number, 'null']
            type: array
          type: array
          title: Dfbeta
          description: The estimates less those without the row, in the order of `parameters`.
        cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Cook Distance
        empirical_cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Empirical Cook Distance
      type: object
      required: [row, id, dfbeta, cook_distance, empirical_cook_distance]
      title: DeletionCases
      description: One entry for each row used. With weights, it describes one copy of the row.
    DeletionDiagnostics:
      properties:
        parameters:
          items: {type: string}
          type: array
          title: Parameters
          description: The names of the entries of `dfbeta` and `estimates_without`.
        cases:
          anyOf:
          - {$ref: '#/components/schemas/DeletionCases'}
          - {type: 'null'}
        most_influential:
          anyOf:
          - items: {$ref: '#/components/schemas/DeletionInfluentialRow'}
            type: array
          - {type: 'null'}
          title: Most Influential
        subjects:
          anyOf:
          - {$ref: '#/components/schemas/SubjectInfluences'}
          - {type: 'null'}
        most_influential_subjects:
          anyOf:
          - items: {$ref: '#/components/schemas/InfluentialSubject'}
            type: array
          - {type: 'null'}
          title: Most Influential Subjects
        clusters:
          anyOf:
          - {$ref: '#/components/schemas/ClusterInfluences'}
          - {type: 'null'}
        most_influential_clusters:
          anyOf:
          - items: {$ref: '#/components/schemas/InfluentialCluster'}
            type: array
          - {type: 'null'}
          title: Most Influential Clusters
      type: object
      required: [parameters, cases, most_influential, subjects, most_influential_subjects, clusters, most_influential_clusters]
      title: DeletionDiagnostics
      description: Each `estimates_without` is exact, even where `dfbeta` is a one-step approximation.
    DeletionInfluentialRow:
      properties:
        row: {type: integer, title: Row}
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Id
        estimates_without:
          items:
            anyOf:
            - {type: number}
            - {type: 'null'}
          type: array
          title: Estimates Without
        cook_distance:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Cook Distance
        empirical_cook_distance:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Empirical Cook Distance
      type: object
      required: [row, id, estimates_without, cook_distance, empirical_cook_distance]
      title: DeletionInfluentialRow
    DeletionPath:
      properties:
        count:
          items: {type: integer}
          type: array
          title: Count
        estimate:
          items:
            type: [number, 'null']
          type: array
          title: Estimate
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
      type: object
      required: [count, estimate, lower, upper]
      title: DeletionPath
      description: The refits of the search, from the full data onwards.
    DetectedFormat:
      properties:
        format:
          type: string
          enum: [csv, xlsx, parquet, json, ndjson, sas7bdat, xpt, dta, sav]
          title: Format
        compression:
          anyOf:
          - {type: string, const: gzip}
          - {type: 'null'}
          title: Compression
        encoding:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Encoding
        separator:
          anyOf:
          - type: string
            enum: [comma, semicolon, tab, pipe, space]
          - {type: 'null'}
          title: Separator
        decimal:
          anyOf:
          - type: string
            enum: [point, comma]
          - {type: 'null'}
          title: Decimal
          description: Null if no number that was written as text shows a mark, or if columns differ.
        sheet:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Sheet
        header_row:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Header Row
          description: The rows above it were skipped as titles.
        empty_rows: {type: integer, title: Empty Rows, description: 'Rows of empty cells, and rules drawn
            with dashes, that were skipped.', default: 0}
        footer_rows: {type: integer, title: Footer Rows, description: 'Totals, subtotals and closing notes
            that were skipped.', default: 0}
      type: object
      required: [format, compression, encoding, separator, decimal, sheet, header_row, empty_rows, footer_rows]
      title: DetectedFormat
      description: How the file was read. What does not apply to its format is null.
    EffectRatio:
      properties:
        name:
          type: string
          enum: [hazard_ratio, conditional_hazard_ratio, cause_specific_hazard_ratio, subdistribution_hazard_ratio,
            odds_ratio, rate_ratio, time_ratio]
          title: Name
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
      type: object
      required: [name, estimate, interval]
      title: EffectRatio
      description: The exponentiated coefficient, under the name that the model gives it.
    ElapsedTime:
      additionalProperties: false
      description: The time between two date columns.
      properties:
        start: {title: Start, type: string}
        end:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          description: The first filled one counts.
          title: End
        unit:
          default: days
          enum: [days, weeks, months, years]
          title: Unit
          type: string
        date_order:
          anyOf:
          - enum: [day_first, month_first, year_first]
            type: string
          - {type: 'null'}
          default: null
          description: Needed only where the dates leave it open.
          title: Date Order
      required: [start, end]
      title: ElapsedTime
      type: object
    EmpiricalLikelihoodInference:
      properties:
        interval: {$ref: '#/components/schemas/Interval'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: 'At zero, divided by the variance inflation of `corrected_sandwich`, and referred
            to F(1, df).

            Null, with a p-value of 0, if unattainable.'
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
          description: Why a limit is null.
      type: object
      required: [interval, statistic, p_value, reason]
      title: EmpiricalLikelihoodInference
      description: Empirical likelihood with each subject as one observation.
    EmpiricalLikelihoodTest:
      properties:
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
        df: {type: integer, title: Df}
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        denominator_df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Denominator Df
          description: Of the F distribution that gives the p-value; null for any other distribution.
        reason:
          anyOf:
          - {type: string, const: few_clusters}
          - {type: 'null'}
          title: Reason
          description: 'Why `p_value` is null: the clusters are too few for a joint test to hold its level.'
      type: object
      required: [statistic, df, p_value, denominator_df, reason]
      title: EmpiricalLikelihoodTest
    EstimatingEquationsAnalysis:
      additionalProperties: false
      description: "Regression of an uncensored value that assumes only its mean: E q(y \u2212 \u03BC\
        (x'\u03B8)) = 0."
      properties:
        kind: {const: estimating_equations, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'The patient id column, where a patient has several rows. Each covers (entry, time],
            and they

            must not overlap.'
          title: Subject
        cluster:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: The column of independent units, such as hospitals. By default the subject, else
            the row.
          title: Cluster
        sampling_weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Positive weights, such as inverse probabilities of selection. Only their ratios
            matter.
          title: Sampling Weights
        covariates: {minLength: 1, title: Covariates, type: string}
        'null':
          anyOf:
          - additionalProperties: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
            maxProperties: 500
            minProperties: 1
            type: object
          - {type: 'null'}
          default: null
          description: Coefficients by name, with the values to test together.
          title: 'Null'
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/RegressionDiagnosticsRequest'}
          - {type: 'null'}
          default: null
        goodness_of_fit:
          anyOf:
          - {$ref: '#/components/schemas/GoodnessOfFitRequest'}
          - {type: 'null'}
          default: null
        outcome: {$ref: '#/components/schemas/ValueOutcome'}
        instruments:
          anyOf:
          - {minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: The terms q; by default, the covariates. List the exogenous covariates here too.
          title: Instruments
        offset:
          anyOf:
          - {minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: "An expression in columns that is added to x'\u03B8, such as log(days) for a rate."
          title: Offset
        family:
          default: gaussian
          description: "Sets \u03BC: the identity, the logistic function or the exponential."
          enum: [gaussian, binomial, poisson]
          title: Family
          type: string
        inference:
          default: wald
          description: The source of each coefficient's interval, statistic and p-value.
          enum: [wald, empirical_likelihood]
          title: Inference
          type: string
        covariance:
          default: corrected_sandwich
          description: "`sandwich` is the textbook variance, with the normal and \u03C7\xB2 distributions.\
            \ The default\ncorrects it for leverage, and uses t and F."
          enum: [sandwich, corrected_sandwich]
          title: Covariance
          type: string
      required: [kind, covariates, outcome]
      title: EstimatingEquationsAnalysis
      type: object
    EstimatingEquationsResult:
      properties:
        kind: {type: string, const: estimating_equations, title: Kind, default: estimating_equations}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        converged: {type: boolean, title: Converged, description: False where some estimate is infinite.}
        infinite_coefficients:
          items: {type: string}
          type: array
          title: Infinite Coefficients
        coefficients:
          items: {$ref: '#/components/schemas/RegressionCoefficient'}
          type: array
          title: Coefficients
        reference_levels:
          additionalProperties: {type: string}
          type: object
          title: Reference Levels
          description: The level of each categorical factor that its other levels are compared with.
          default: {}
        covariance:
          anyOf:
          - {$ref: '#/components/schemas/CovarianceMethod'}
          - {type: 'null'}
          description: The source of `std_error`. Null in results of release 0.1.0, which used the textbook
            one.
        'null':
          anyOf:
          - additionalProperties: {type: number}
            type: object
          - {type: 'null'}
          title: 'Null'
          description: The hypothesis of `tests`.
        tests:
          anyOf:
          - {$ref: '#/components/schemas/RegressionTests'}
          - {type: 'null'}
        term_tests:
          items: {$ref: '#/components/schemas/TermTest'}
          type: array
          title: Term Tests
          default: []
        spline_curves:
          items: {$ref: '#/components/schemas/SplineCurve'}
          type: array
          title: Spline Curves
          default: []
        goodness_of_fit:
          anyOf:
          - items: {$ref: '#/components/schemas/GoodnessOfFit'}
            type: array
          - {type: 'null'}
          title: Goodness Of Fit
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/RegressionDiagnostics'}
          - {type: 'null'}
        overidentification:
          anyOf:
          - {$ref: '#/components/schemas/Test'}
          - {type: 'null'}
          description: Whether all the equations can hold at once. Null with as many equations as coefficients.
        dispersion:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Dispersion
          description: Pearson's statistic over the residual degrees of freedom.
      type: object
      required: [kind, sample, warnings, provenance, converged, infinite_coefficients, coefficients, reference_levels,
        covariance, 'null', tests, term_tests, spline_curves, goodness_of_fit, diagnostics, overidentification,
        dispersion]
      title: EstimatingEquationsResult
    EventCodes:
      additionalProperties: false
      description: A status column with its codes declared. They match ignoring case and outer spaces.
      properties:
        column: {title: Column, type: string}
        event_values:
          items:
            anyOf:
            - {type: boolean}
            - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
            - {type: number}
            - {type: string}
          maxItems: 1000
          title: Event Values
          type: array
        censored_values:
          items:
            anyOf:
            - {type: boolean}
            - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
            - {type: number}
            - {type: string}
          maxItems: 1000
          title: Censored Values
          type: array
        competing_values:
          anyOf:
          - items:
              anyOf:
              - {type: boolean}
              - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
              - {type: number}
              - {type: string}
            maxItems: 1000
            type: array
          - {type: 'null'}
          default: null
          description: 'Events that rule out the event of interest. Any list, even an empty one, selects
            the

            methods for competing risks.'
          title: Competing Values
      required: [column, event_values, censored_values]
      title: EventCodes
      type: object
    Exclusion:
      properties:
        reason: {type: string, title: Reason}
        count: {type: integer, title: Count}
        rows:
          items: {type: integer}
          type: array
          title: Rows
          description: The first 20, counted from 1 over the data rows.
      type: object
      required: [reason, count, rows]
      title: Exclusion
    Expectation:
      additionalProperties: false
      description: The mean of an expression in t, such as exp(-t).
      properties:
        type: {const: expectation, title: Type, type: string}
        of: {minLength: 1, title: Of, type: string}
      required: [type, of]
      title: Expectation
      type: object
    Exponential:
      additionalProperties: false
      properties:
        distribution: {const: exponential, title: Distribution, type: string}
        rate: {default: 1.0, maximum: 1000000000000.0, minimum: 1.0e-12, title: Rate, type: number}
      required: [distribution]
      title: Exponential
      type: object
    FixedProcess:
      additionalProperties: false
      properties:
        log_variance:
          description: "Coefficients of 1, u and u\xB2, where u runs from 0 at the first time to 1 at\
            \ the last."
          items: {maximum: 10000.0, minimum: -10000.0, type: number}
          maxItems: 3
          minItems: 1
          title: Log Variance
          type: array
        decay: {description: "The correlation is exp(\u2212decay \xD7 the time between visits).", exclusiveMinimum: 0,
          maximum: 1.0e+300, title: Decay, type: number}
      required: [log_variance, decay]
      title: FixedProcess
      type: object
    FixedVariance:
      additionalProperties: false
      description: Every variance component, shaped as in the result.
      properties:
        residual: {exclusiveMinimum: 0, maximum: 1.0e+300, title: Residual, type: number}
        random_effects:
          anyOf:
          - items:
              items: {maximum: 1.0e+300, minimum: -1.0e+300, type: number}
              maxItems: 10
              type: array
            maxItems: 10
            type: array
          - {type: 'null'}
          default: null
          description: The covariance matrix of the random effects, as a list of rows.
          title: Random Effects
        process:
          anyOf:
          - {$ref: '#/components/schemas/FixedProcess'}
          - {type: 'null'}
          default: null
      required: [residual]
      title: FixedVariance
      type: object
    FlagDiagnostics:
      properties:
        provider: {type: string, title: Provider}
        decisive_rows:
          items: {type: integer}
          type: array
          title: Decisive Rows
          description: The rows each of which alone removes the flag, with the model held fixed.
        decisive_ids:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Decisive Ids
        deletion_count: {type: integer, title: Deletion Count, description: 'How many rows must go, the
            most extreme first, with the model held fixed.'}
        deletion_rows:
          items: {type: integer}
          type: array
          title: Deletion Rows
        deletion_ids:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Deletion Ids
        confirmed:
          anyOf:
          - {type: boolean}
          - {type: 'null'}
          title: Confirmed
          description: 'Whether a full rerun without `deletion_rows` removes the flag. Null if the model
            cannot be

            fitted without them, or past the limit on reruns.'
      type: object
      required: [provider, decisive_rows, decisive_ids, deletion_count, deletion_rows, deletion_ids, confirmed]
      title: FlagDiagnostics
    FlagDiagnosticsRequest:
      additionalProperties: false
      description: Find the patients who decide each flag. There are no options.
      properties: {}
      title: FlagDiagnosticsRequest
      type: object
    FollowUp:
      properties:
        start: {type: number, title: Start}
        end: {type: number, title: End}
        censoring_times:
          items:
            type: [number, 'null']
          type: array
          title: Censoring Times
        ticks:
          items:
            type: [number, 'null']
          type: array
          title: Ticks
          description: Round times, for the numbers at risk.
        at_risk:
          items: {type: integer}
          type: array
          title: At Risk
      type: object
      required: [start, end, censoring_times, ticks, at_risk]
      title: FollowUp
      description: What a drawing of the curve shows beside it.
    FrailtyTest:
      properties:
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
      type: object
      required: [statistic, p_value]
      title: FrailtyTest
      description: "The likelihood ratio against Cox's model. The p-value is half the tail of \u03C7\xB2\
        (1)."
    FunctionalAnalysis:
      additionalProperties: false
      description: Estimates, intervals and a joint test for parameters of one distribution.
      properties:
        kind: {const: functional, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'The patient id column, where a patient has several rows. Each covers (entry, time],
            and they

            must not overlap.'
          title: Subject
        cluster:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: The column of independent units, such as hospitals. By default the subject, else
            the row.
          title: Cluster
        sampling_weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Positive weights, such as inverse probabilities of selection. Only their ratios
            matter.
          title: Sampling Weights
        outcome:
          oneOf:
          - {$ref: '#/components/schemas/TimeOutcome'}
          - {$ref: '#/components/schemas/BoundsOutcome'}
          - {$ref: '#/components/schemas/ValueOutcome'}
          title: Outcome
        covariance:
          anyOf:
          - enum: [model_based, sandwich, corrected_sandwich]
            type: string
          - {type: 'null'}
          default: null
          description: 'A sandwich divides each likelihood ratio by its design effect. The default is

            `corrected_sandwich` with `cluster`, `sampling_weights` or a subject with two events, and

            otherwise `model_based`, which takes the rows to be independent.'
          title: Covariance
        parameters:
          items:
            discriminator:
              mapping: {cumulative_hazard: '#/components/schemas/CumulativeHazard', cumulative_incidence: '#/components/schemas/CumulativeIncidence',
                expectation: '#/components/schemas/Expectation', hazard_integral: '#/components/schemas/HazardIntegral',
                mean: '#/components/schemas/Mean', mean_cumulative_count: '#/components/schemas/MeanCumulativeCount',
                quantile: '#/components/schemas/Quantile', restricted_mean: '#/components/schemas/RestrictedMean',
                restricted_mean_time_lost: '#/components/schemas/RestrictedMeanTimeLost', survival: '#/components/schemas/Survival'}
              propertyName: type
            oneOf:
            - {$ref: '#/components/schemas/Mean'}
            - {$ref: '#/components/schemas/RestrictedMean'}
            - {$ref: '#/components/schemas/Survival'}
            - {$ref: '#/components/schemas/Expectation'}
            - {$ref: '#/components/schemas/Quantile'}
            - {$ref: '#/components/schemas/CumulativeHazard'}
            - {$ref: '#/components/schemas/HazardIntegral'}
            - {$ref: '#/components/schemas/MeanCumulativeCount'}
            - {$ref: '#/components/schemas/CumulativeIncidence'}
            - {$ref: '#/components/schemas/RestrictedMeanTimeLost'}
          maxItems: 100
          minItems: 1
          title: Parameters
          type: array
        'null':
          anyOf:
          - items: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
            maxItems: 100
            type: array
          - {type: 'null'}
          default: null
          description: 'One value for each parameter: a joint test.'
          title: 'Null'
        likelihood:
          default: distribution
          enum: [distribution, hazard_poisson, hazard_binomial]
          title: Likelihood
          type: string
        mean_weight:
          default: influence
          description: 'How `hazard_poisson` weighs the jumps of a mean. `plug_in` treats the survival
            curve as

            known, so it serves only to reproduce published work.'
          enum: [influence, plug_in]
          title: Mean Weight
          type: string
        solver:
          default: newton
          enum: [newton, em]
          title: Solver
          type: string
        support:
          anyOf:
          - enum: [free, observed]
            type: string
          - {type: 'null'}
          default: null
          description: 'Where mass may sit. By default, free for survival and restricted means of right-censored

            rows without delayed entry, and otherwise observed.'
          title: Support
        calibration:
          default: f
          description: '`f` corrects for small samples: it refers an unrestricted mean, and any parameter
            under

            `corrected_sandwich`, to the F distribution. `chi_square` is the textbook method.'
          oneOf:
          - enum: [f, chi_square]
            type: string
          - {$ref: '#/components/schemas/Bootstrap'}
          title: Calibration
        start_time:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          description: Condition on survival to this time.
          title: Start Time
        profile:
          anyOf:
          - {$ref: '#/components/schemas/ProfileRequest'}
          - {type: 'null'}
          default: null
          description: The statistic across each interval, and somewhat beyond.
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/FunctionalDiagnosticsRequest'}
          - {type: 'null'}
          default: null
        distribution: {default: false, description: 'Also give the masses, at the estimate and under the
            null.', title: Distribution, type: boolean}
      required: [kind, outcome, parameters]
      title: FunctionalAnalysis
      type: object
    FunctionalCases:
      properties:
        row:
          items: {type: integer}
          type: array
          title: Row
        id:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Id
        dfbeta:
          items:
            items:
              type: [number, 'null']
            type: array
          type: array
          title: Dfbeta
          description: For each row, each estimate minus the estimate without the row.
        empirical_cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Empirical Cook Distance
      type: object
      required: [row, id, dfbeta, empirical_cook_distance]
      title: FunctionalCases
    FunctionalDiagnostics:
      properties:
        cases: {$ref: '#/components/schemas/FunctionalCases'}
        most_influential:
          items: {$ref: '#/components/schemas/FunctionalInfluentialRow'}
          type: array
          title: Most Influential
      type: object
      required: [cases, most_influential]
      title: FunctionalDiagnostics
    FunctionalDiagnosticsRequest:
      additionalProperties: false
      description: Exact case deletion. It has no options.
      properties: {}
      title: FunctionalDiagnosticsRequest
      type: object
    FunctionalInfluentialRow:
      properties:
        row: {type: integer, title: Row}
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Id
        estimates_without:
          items:
            anyOf:
            - {type: number}
            - {type: 'null'}
          type: array
          title: Estimates Without
        empirical_cook_distance: {type: number, title: Empirical Cook Distance}
      type: object
      required: [row, id, estimates_without, empirical_cook_distance]
      title: FunctionalInfluentialRow
    FunctionalResult:
      properties:
        kind: {type: string, const: functional, title: Kind, default: functional}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        parameters:
          items: {$ref: '#/components/schemas/ParameterResult'}
          type: array
          title: Parameters
        test:
          anyOf:
          - {$ref: '#/components/schemas/Test'}
          - {type: 'null'}
        likelihood:
          type: string
          enum: [distribution, hazard_poisson, hazard_binomial]
          title: Likelihood
        mean_weight:
          anyOf:
          - type: string
            enum: [influence, plug_in]
          - {type: 'null'}
          title: Mean Weight
          description: Where the Poisson likelihood served a mean.
        log_likelihood: {type: number, title: Log Likelihood, description: 'The maximum, with no constants
            added.'}
        conditional_on:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Conditional On
          description: Every result is conditional on survival to this time.
        floor:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Floor
          description: 'The detection limit: smaller values count as this one.'
        solver:
          type: string
          enum: [newton, em]
          title: Solver
        iterations: {type: integer, title: Iterations}
        covariance:
          anyOf:
          - {$ref: '#/components/schemas/CovarianceMethod'}
          - {type: 'null'}
        calibration:
          anyOf:
          - {$ref: '#/components/schemas/CalibrationMethod'}
          - {type: 'null'}
        count_curve:
          anyOf:
          - {$ref: '#/components/schemas/CountCurve'}
          - {type: 'null'}
        distribution:
          anyOf:
          - {$ref: '#/components/schemas/Masses'}
          - {type: 'null'}
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/FunctionalDiagnostics'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, parameters, test, likelihood, mean_weight, log_likelihood,
        conditional_on, floor, solver, iterations, covariance, calibration, count_curve, distribution,
        diagnostics]
      title: FunctionalResult
    FunnelCurve:
      properties:
        level: {type: number, title: Level}
        expected:
          items:
            type: [number, 'null']
          type: array
          title: Expected
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
      type: object
      required: [level, expected, lower, upper]
      title: FunnelCurve
      description: The limits of the ratio at the two-sided significance `level`, by expected events.
    GoodnessOfFit:
      properties:
        against: {type: string, title: Against, description: '`linear_predictor`, or a design column.'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
      type: object
      required: [against, statistic, p_value]
      title: GoodnessOfFit
    GoodnessOfFitRequest:
      additionalProperties: false
      description: Tests of the model's form, by cumulative residuals.
      properties:
        resamples: {default: 1000, maximum: 100000, minimum: 1, title: Resamples, type: integer}
        seed: {default: 0, exclusiveMaximum: 9223372036854775808, minimum: 0, title: Seed, type: integer}
      title: GoodnessOfFitRequest
      type: object
    Gray:
      additionalProperties: false
      description: A test that the groups have the same cumulative incidence. It needs `competing_values`.
      properties:
        type: {const: gray, title: Type, type: string}
      required: [type]
      title: Gray
      type: object
    GroupHistogram:
      properties:
        group: {type: string, title: Group}
        counts:
          items: {type: integer}
          type: array
          title: Counts
      type: object
      required: [group, counts]
      title: GroupHistogram
    GroupResult:
      properties:
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Under a sandwich `covariance`, except for a quantile.
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: The sandwich variance over that of independent rows. It divides the statistic.
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: The denominator degrees of freedom of the F distribution; null for any other calibration.
        group: {type: string, title: Group}
        size: {type: integer, title: Size}
        effective_size:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Effective Size
          description: "With `adjustment`: (\u03A3w)\xB2/\u03A3w\xB2 of the group's weights."
        events: {type: integer, title: Events, description: 'Over the whole follow-up. With `competing_values`,
            only the events of interest.'}
        competing_events:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Competing Events
        expected_events:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Expected Events
          description: 'For a log-rank test or Gray''s: the events expected if the groups do not differ.'
        at_risk:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: At Risk
          description: At the parameter's time.
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        estimate_range:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Under interval censoring, the values that fit equally well; the estimate is their
            middle.
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        conditional_on:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Conditional On
        curve:
          anyOf:
          - {$ref: '#/components/schemas/SurvivalCurve'}
          - {type: 'null'}
          description: Up to any gap in follow-up. Null for recurrent events, which have a `count_curve`.
        incidence_curve:
          anyOf:
          - {$ref: '#/components/schemas/IncidenceCurve'}
          - {type: 'null'}
          description: 'With `competing_values`: that of the event of interest.'
        count_curve:
          anyOf:
          - {$ref: '#/components/schemas/CountCurve'}
          - {type: 'null'}
        follow_up:
          anyOf:
          - {$ref: '#/components/schemas/FollowUp'}
          - {type: 'null'}
          description: Null for left- or interval-censored rows.
      type: object
      required: [std_error, design_effect, df, group, size, effective_size, events, competing_events,
        expected_events, at_risk, estimate, estimate_range, interval, reason, conditional_on, curve, incidence_curve,
        count_curve, follow_up]
      title: GroupResult
      description: '`log_rank`, `gray` and the win probability have no estimate for a single group.'
    HazardIntegral:
      additionalProperties: false
      description: The sum of the hazard's jumps, each weighted by an expression in t.
      properties:
        type: {const: hazard_integral, title: Type, type: string}
        of: {minLength: 1, title: Of, type: string}
        horizon:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          description: Later jumps have no weight.
          title: Horizon
      required: [type, of]
      title: HazardIntegral
      type: object
    Health:
      properties:
        status: {type: string, const: ok, title: Status, default: ok}
      type: object
      required: [status]
      title: Health
    HuberLossRequest:
      additionalProperties: false
      description: Squared error for small residuals and absolute error for large ones.
      properties:
        type: {const: huber, title: Type, type: string}
        threshold: {default: 1.345, description: 'Where the one gives way to the other, in units of the
            estimated scale.', maximum: 1000000.0, minimum: 0.01, title: Threshold, type: number}
      required: [type]
      title: HuberLossRequest
      type: object
    HypothesisSummary:
      properties:
        name: {type: string, title: Name}
        df: {type: integer, title: Df}
        runs: {type: integer, title: Runs, description: Those that gave a p-value.}
        rejection_rate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Rejection Rate
          description: "At the level 1 \u2212 confidence: the size if the hypothesis is true, and else\
            \ the power."
        monte_carlo_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Monte Carlo Error
        quantiles: {$ref: '#/components/schemas/StatisticQuantiles'}
      type: object
      required: [name, df, runs, rejection_rate, monte_carlo_error, quantiles]
      title: HypothesisSummary
    IncidenceCurve:
      properties:
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        at_risk:
          items: {type: integer}
          type: array
          title: At Risk
        events:
          items: {type: integer}
          type: array
          title: Events
        estimate:
          items:
            type: [number, 'null']
          type: array
          title: Estimate
        lower:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Lower
        upper:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Upper
          description: Both are null in an adjusted comparison.
        interpolated:
          anyOf:
          - items: {type: boolean}
            type: array
          - {type: 'null'}
          title: Interpolated
          description: Whether a limit is interpolated between exact ones, as on a curve of over 200 points.
        std_error:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Std Error
        design_effect:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Design Effect
          description: Both are given only under a sandwich `covariance`.
      type: object
      required: [time, at_risk, events, estimate, lower, upper, interpolated, std_error, design_effect]
      title: IncidenceCurve
      description: The cumulative incidence of one type of event at each of its times, with pointwise
        limits.
    IncidencePrediction:
      properties:
        row: {type: integer, title: Row, description: The 1-based index in `predict.rows`.}
        stratum:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Stratum
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        estimate:
          items:
            type: [number, 'null']
          type: array
          title: Estimate
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
          description: Why some values are null.
      type: object
      required: [row, stratum, time, estimate, lower, upper, reason]
      title: IncidencePrediction
      description: The cumulative incidence for one of the rows asked for, with pointwise Wald limits.
    InfluentialCluster:
      properties:
        cook_distance:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Cook Distance
        estimates_without:
          items:
            anyOf:
            - {type: number}
            - {type: 'null'}
          type: array
          title: Estimates Without
        cluster: {type: string, title: Cluster}
      type: object
      required: [cook_distance, estimates_without, cluster]
      title: InfluentialCluster
    InfluentialSubject:
      properties:
        cook_distance:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Cook Distance
        estimates_without:
          items:
            anyOf:
            - {type: number}
            - {type: 'null'}
          type: array
          title: Estimates Without
        subject: {type: string, title: Subject}
      type: object
      required: [cook_distance, estimates_without, subject]
      title: InfluentialSubject
    InfluentialVisit:
      properties:
        row: {type: integer, title: Row}
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Id
        estimates_without:
          items:
            anyOf:
            - {type: number}
            - {type: 'null'}
          type: array
          title: Estimates Without
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Subject
        time: {type: number, title: Time}
        cook_distance:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Cook Distance
        curve_dfit:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Curve Dfit
      type: object
      required: [row, id, estimates_without, subject, time, cook_distance, curve_dfit]
      title: InfluentialVisit
    Interval:
      properties:
        lower:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Lower
        upper:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Upper
      type: object
      required: [lower, upper]
      title: Interval
      description: A limit that the data do not determine is null.
    Job:
      properties:
        id: {type: string, title: Id}
        kind: {type: string, title: Kind}
        label:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Label
        dataset:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Dataset
        batch:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Batch
        status:
          type: string
          enum: [queued, running, succeeded, failed, cancelled]
          title: Status
        progress: {type: number, title: Progress, description: From 0 to 1.}
        attempts: {type: integer, title: Attempts}
        created_at: {type: string, format: date-time, title: Created At}
        started_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          title: Started At
        finished_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          title: Finished At
        compute_seconds:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Compute Seconds
          description: From the table in memory to the finished result, summed over the job's parts.
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        links: {$ref: '#/components/schemas/JobLinks'}
      type: object
      required: [id, kind, label, dataset, batch, status, progress, attempts, created_at, started_at,
        finished_at, compute_seconds, error, links]
      title: Job
    JobLinks:
      properties:
        self: {type: string, title: Self}
        result: {type: string, title: Result}
        summary: {type: string, title: Summary}
        report: {type: string, title: Report, description: 'Signed, and expiring, so that a browser can
            open it.'}
        tables:
          additionalProperties: {type: string}
          type: object
          title: Tables
          description: Empty until the job succeeds.
      type: object
      required: [self, result, summary, report, tables]
      title: JobLinks
    JobRequest:
      additionalProperties: false
      properties:
        analysis:
          discriminator:
            mapping: {aft_model: '#/components/schemas/AftModelAnalysis', comparison: '#/components/schemas/ComparisonAnalysis',
              estimating_equations: '#/components/schemas/EstimatingEquationsAnalysis', functional: '#/components/schemas/FunctionalAnalysis',
              longitudinal_model: '#/components/schemas/LongitudinalModelAnalysis', provider_profile: '#/components/schemas/ProviderProfileAnalysis',
              robust_longitudinal_model: '#/components/schemas/RobustLongitudinalModelAnalysis', simulation: '#/components/schemas/Simulation',
              survival_curve: '#/components/schemas/SurvivalCurveAnalysis', transformation_model: '#/components/schemas/TransformationModelAnalysis'}
            propertyName: kind
          oneOf:
          - {$ref: '#/components/schemas/FunctionalAnalysis'}
          - {$ref: '#/components/schemas/SurvivalCurveAnalysis'}
          - {$ref: '#/components/schemas/ComparisonAnalysis'}
          - {$ref: '#/components/schemas/ProviderProfileAnalysis'}
          - {$ref: '#/components/schemas/TransformationModelAnalysis'}
          - {$ref: '#/components/schemas/AftModelAnalysis'}
          - {$ref: '#/components/schemas/EstimatingEquationsAnalysis'}
          - {$ref: '#/components/schemas/LongitudinalModelAnalysis'}
          - {$ref: '#/components/schemas/RobustLongitudinalModelAnalysis'}
          - {$ref: '#/components/schemas/Simulation'}
          title: Analysis
        dataset:
          anyOf:
          - {maxLength: 100, minLength: 1, pattern: '^[^\x00-\x1f\x7f]+$', type: string}
          - {type: 'null'}
          default: null
          description: The id of a stored dataset.
          title: Dataset
        data:
          anyOf:
          - additionalProperties:
              items: {}
              type: array
            type: object
          - {type: 'null'}
          default: null
          description: Columns inline, in place of a dataset. They are deleted with the job.
          title: Data
        label:
          anyOf:
          - {maxLength: 200, minLength: 1, pattern: '^[^\x00-\x1f\x7f]+$', type: string}
          - {type: 'null'}
          default: null
          description: Gives the newest succeeded job of that name fixed URLs, under /v1/labels.
          title: Label
        webhook:
          anyOf:
          - {maxLength: 2000, minLength: 1, pattern: '^[^\x00-\x1f\x7f]+$', type: string}
          - {type: 'null'}
          default: null
          description: A URL to tell when the job ends. Its host must be on the operator's list.
          title: Webhook
      required: [analysis]
      title: JobRequest
      type: object
    JobWithResult:
      properties:
        id: {type: string, title: Id}
        kind: {type: string, title: Kind}
        label:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Label
        dataset:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Dataset
        batch:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Batch
        status:
          type: string
          enum: [queued, running, succeeded, failed, cancelled]
          title: Status
        progress: {type: number, title: Progress, description: From 0 to 1.}
        attempts: {type: integer, title: Attempts}
        created_at: {type: string, format: date-time, title: Created At}
        started_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          title: Started At
        finished_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          title: Finished At
        compute_seconds:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Compute Seconds
          description: From the table in memory to the finished result, summed over the job's parts.
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        links: {$ref: '#/components/schemas/JobLinks'}
        result:
          anyOf:
          - {$ref: '#/components/schemas/FunctionalResult'}
          - {$ref: '#/components/schemas/SurvivalCurveResult'}
          - {$ref: '#/components/schemas/ComparisonResult'}
          - {$ref: '#/components/schemas/ProviderProfileResult'}
          - {$ref: '#/components/schemas/TransformationModelResult'}
          - {$ref: '#/components/schemas/AftModelResult'}
          - {$ref: '#/components/schemas/EstimatingEquationsResult'}
          - {$ref: '#/components/schemas/LongitudinalModelResult'}
          - {$ref: '#/components/schemas/RobustLongitudinalModelResult'}
          - {$ref: '#/components/schemas/SimulationResult'}
          - {$ref: '#/components/schemas/Subgroups_FunctionalResult_'}
          - {$ref: '#/components/schemas/Subgroups_SurvivalCurveResult_'}
          - {$ref: '#/components/schemas/Subgroups_ComparisonResult_'}
          - {$ref: '#/components/schemas/Subgroups_ProviderProfileResult_'}
          - {$ref: '#/components/schemas/Subgroups_TransformationModelResult_'}
          - {$ref: '#/components/schemas/Subgroups_AftModelResult_'}
          - {$ref: '#/components/schemas/Subgroups_EstimatingEquationsResult_'}
          - {$ref: '#/components/schemas/Subgroups_LongitudinalModelResult_'}
          - {$ref: '#/components/schemas/Subgroups_RobustLongitudinalModelResult_'}
          - {type: 'null'}
          title: Result
          description: There when the job has succeeded and the caller waited for it.
      type: object
      required: [id, kind, label, dataset, batch, status, progress, attempts, created_at, started_at,
        finished_at, compute_seconds, error, links, result]
      title: JobWithResult
    KnotSearch:
      properties:
        interior_knots:
          items: {type: integer}
          type: array
          title: Interior Knots
        criterion:
          items:
            type: [number, 'null']
          type: array
          title: Criterion
          description: Null for an exact fit.
      type: object
      required: [interior_knots, criterion]
      title: KnotSearch
      description: The numbers of interior knots that were fitted; the least criterion wins.
    Label:
      properties:
        label: {type: string, title: Label}
        status:
          type: string
          enum: [queued, running, succeeded, failed, cancelled, refused]
          title: Status
          description: Of the latest submission that named the label.
        submitted_at: {type: string, format: date-time, title: Submitted At}
        job:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Job
          description: The id of the last-submitted job that succeeded, which the links serve.
        finished_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
          title: Finished At
          description: Of that job.
        newer_job_failed: {type: boolean, title: Newer Job Failed, description: Whether a later submission
            failed or was refused.}
        links: {$ref: '#/components/schemas/LabelLinks'}
      type: object
      required: [label, status, submitted_at, job, finished_at, newer_job_failed, links]
      title: Label
    LabelLinks:
      properties:
        result: {type: string, title: Result}
        summary: {type: string, title: Summary}
        report: {type: string, title: Report}
        jobs: {type: string, title: Jobs}
      type: object
      required: [result, summary, report, jobs]
      title: LabelLinks
    LeastSquaresLossRequest:
      additionalProperties: false
      description: Fits the mean.
      properties:
        type: {const: least_squares, title: Type, type: string}
      required: [type]
      title: LeastSquaresLossRequest
      type: object
    LevelEffect:
      properties:
        name: {type: string, title: Name}
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: "On the \u03C7\xB2 scale."
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: "Of the t or F(1, df) distribution behind the interval and p-value; null for normal\
            \ or \u03C7\xB2."
        ratio:
          anyOf:
          - {$ref: '#/components/schemas/EffectRatio'}
          - {type: 'null'}
          description: Null where the exponentiated coefficient is no ratio, as for an intercept.
        robust_std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Robust Std Error
          description: From the sandwich variance, with no small-sample correction.
        level: {type: string, title: Level}
        size: {type: integer, title: Size}
        events:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Events
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
          description: Why the model cannot be fitted in this level. The coefficient's values are then
            null.
      type: object
      required: [name, estimate, std_error, interval, statistic, p_value, reason, df, ratio, robust_std_error,
        level, size, events, error]
      title: LevelEffect
    LogRank:
      additionalProperties: false
      description: A test that the groups have the same hazard at all times.
      properties:
        type: {const: log_rank, title: Type, type: string}
        weight:
          default: log_rank
          description: '`gehan` and `peto` give early events more weight.'
          enum: [log_rank, gehan, peto]
          title: Weight
          type: string
      required: [type]
      title: LogRank
      type: object
    Lognormal:
      additionalProperties: false
      properties:
        distribution: {const: lognormal, title: Distribution, type: string}
        log_mean: {default: 0.0, maximum: 30, minimum: -30, title: Log Mean, type: number}
        log_sd: {default: 1.0, exclusiveMinimum: 0, maximum: 10, title: Log Sd, type: number}
      required: [distribution]
      title: Lognormal
      type: object
    LongitudinalDesign:
      additionalProperties: false
      description: Gives the columns `subject`, `time` and `value`, and each covariate.
      properties:
        type: {const: longitudinal, title: Type, type: string}
        subjects: {maximum: 1000000, minimum: 2, title: Subjects, type: integer}
        visits: {description: For each subject., maximum: 1000, minimum: 1, title: Visits, type: integer}
        time:
          default: {distribution: uniform, min: 0.0, max: 1.0}
          discriminator:
            mapping: {bernoulli: '#/components/schemas/Bernoulli', constant: '#/components/schemas/Constant',
              exponential: '#/components/schemas/Exponential', lognormal: '#/components/schemas/Lognormal',
              normal: '#/components/schemas/Normal', poisson: '#/components/schemas/Poisson', uniform: '#/components/schemas/Uniform',
              weibull: '#/components/schemas/Weibull'}
            propertyName: distribution
          oneOf:
          - {$ref: '#/components/schemas/Exponential'}
          - {$ref: '#/components/schemas/Weibull'}
          - {$ref: '#/components/schemas/Lognormal'}
          - {$ref: '#/components/schemas/Uniform'}
          - {$ref: '#/components/schemas/Poisson'}
          - {$ref: '#/components/schemas/Constant'}
          - {$ref: '#/components/schemas/Normal'}
          - {$ref: '#/components/schemas/Bernoulli'}
          title: Time
        curve: {default: '0', description: An expression in t., minLength: 1, title: Curve, type: string}
        covariates:
          default: []
          items: {$ref: '#/components/schemas/VisitCovariate'}
          maxItems: 20
          title: Covariates
          type: array
        random_intercept_sd: {default: 0.0, maximum: 1000000000000.0, minimum: 0, title: Random Intercept
            Sd, type: number}
        process:
          anyOf:
          - {$ref: '#/components/schemas/SimulatedProcess'}
          - {type: 'null'}
          default: null
        errors:
          $ref: '#/components/schemas/SimulatedErrors'
          default: {sd: 1.0, contamination: null}
        altered:
          anyOf:
          - {$ref: '#/components/schemas/AlteredValues'}
          - {type: 'null'}
          default: null
      required: [type, subjects, visits]
      title: LongitudinalDesign
      type: object
    LongitudinalDiagnostics:
      properties:
        cases:
          anyOf:
          - {$ref: '#/components/schemas/VisitDiagnostics'}
          - {type: 'null'}
        subjects:
          anyOf:
          - {$ref: '#/components/schemas/SubjectDiagnostics'}
          - {type: 'null'}
        most_influential:
          items: {$ref: '#/components/schemas/InfluentialVisit'}
          type: array
          title: Most Influential
          description: The top ten rows by Cook distance or, without covariates, by `curve_dfit`.
        local_influence:
          items: {$ref: '#/components/schemas/PerturbationInfluence'}
          type: array
          title: Local Influence
      type: object
      required: [cases, subjects, most_influential, local_influence]
      title: LongitudinalDiagnostics
      description: Deletion values are null for a row or subject that alone determines a coefficient.
    LongitudinalDiagnosticsRequest:
      additionalProperties: false
      properties:
        units:
          default: [cases, subjects]
          description: What to delete, one at a time, and to test as an outlier.
          items:
            enum: [cases, subjects]
            type: string
          maxItems: 2
          title: Units
          type: array
        local_influence:
          default: []
          items: {$ref: '#/components/schemas/Perturbation'}
          maxItems: 6
          title: Local Influence
          type: array
      title: LongitudinalDiagnosticsRequest
      type: object
    LongitudinalModelAnalysis:
      additionalProperties: false
      description: Covariate effects and a smoothing spline in time, with correlation within subjects.
      properties:
        kind: {const: longitudinal_model, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        outcome: {$ref: '#/components/schemas/MeasurementOutcome'}
        time:
          description: When the value was measured. It may be negative, and times may tie.
          oneOf:
          - {type: string}
          - {$ref: '#/components/schemas/ElapsedTime'}
          title: Time
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: The subject id column. Without it, each row is a subject.
          title: Subject
        covariates:
          anyOf:
          - {minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: Each column is centred at its mean over the rows, so the curve describes an average
            row.
          title: Covariates
        curve_at:
          anyOf:
          - items: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
            maxItems: 10000
            minItems: 1
            type: array
          - {type: 'null'}
          default: null
          description: The times at which to give the curve.
          title: Curve At
        random_effects:
          anyOf:
          - {minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: A formula, not centred. The default is "1" with `subject`; null means none.
          title: Random Effects
        process:
          anyOf:
          - {$ref: '#/components/schemas/SerialProcess'}
          - {type: 'null'}
          default: null
        max_knots: {default: 50, description: 'The knots are the distinct times or, if they are more,
            this many of their quantiles.', maximum: 1000, minimum: 3, title: Max Knots, type: integer}
        smoothing:
          anyOf:
          - {exclusiveMinimum: 0, maximum: 1.0e+300, type: number}
          - {type: 'null'}
          default: null
          description: "Fixes \u03BB, in the uploaded units. By default REML chooses it."
          title: Smoothing
        variance:
          anyOf:
          - {$ref: '#/components/schemas/FixedVariance'}
          - {type: 'null'}
          default: null
          description: Fixes every variance component. By default REML estimates them.
        covariance:
          default: adjusted
          description: '`model_based` is the textbook method, which takes the smoothing and variances
            as known.'
          enum: [adjusted, model_based]
          title: Covariance
          type: string
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/LongitudinalDiagnosticsRequest'}
          - {type: 'null'}
          default: null
          description: '`{}` gives case and subject deletion, with outlier tests.'
      required: [kind, outcome, time]
      title: LongitudinalModelAnalysis
      type: object
    LongitudinalModelResult:
      properties:
        kind: {type: string, const: longitudinal_model, title: Kind, default: longitudinal_model}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        reference_levels:
          additionalProperties: {type: string}
          type: object
          title: Reference Levels
          description: The level of each categorical factor that its other levels are compared with.
          default: {}
        covariance:
          anyOf:
          - {$ref: '#/components/schemas/CovarianceMethod'}
          - {type: 'null'}
        curve: {$ref: '#/components/schemas/Curve'}
        curve_grid: {$ref: '#/components/schemas/Curve', description: 'The same curve at even steps over
            the whole time range, for drawing.'}
        term_tests:
          items: {$ref: '#/components/schemas/TermTest'}
          type: array
          title: Term Tests
          default: []
        spline_curves:
          items: {$ref: '#/components/schemas/SplineCurve'}
          type: array
          title: Spline Curves
          default: []
        subjects_remaining:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: The subjects whose last visit is at or after each time. Null without `subject`.
        traces:
          anyOf:
          - {$ref: '#/components/schemas/Traces'}
          - {type: 'null'}
        coefficients:
          items: {$ref: '#/components/schemas/Coefficient'}
          type: array
          title: Coefficients
        knots:
          items:
            type: [number, 'null']
          type: array
          title: Knots
        smoothing:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Smoothing
          description: "\u03BB, in the uploaded units."
        curve_df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Curve Df
          description: 'The curve''s effective degrees of freedom: 2 for a straight line.'
        variance: {$ref: '#/components/schemas/VarianceComponentsResult'}
        random_effect_names:
          items: {type: string}
          type: array
          title: Random Effect Names
        restricted_log_likelihood:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Restricted Log Likelihood
        converged: {type: boolean, title: Converged}
        iterations: {type: integer, title: Iterations}
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/LongitudinalDiagnostics'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, reference_levels, covariance, curve, curve_grid,
        term_tests, spline_curves, subjects_remaining, traces, coefficients, knots, smoothing, curve_df,
        variance, random_effect_names, restricted_log_likelihood, converged, iterations, diagnostics]
      title: LongitudinalModelResult
    MaskedOutliers:
      properties:
        rows:
          items: {type: integer}
          type: array
          title: Rows
          description: The deleted rows that at first are neither beyond `deviate_limits` nor in `outlying_rows`.
        ids:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Ids
        deleted_rows:
          items: {type: integer}
          type: array
          title: Deleted Rows
          description: In order of deletion.
        deviates:
          items:
            type: [number, 'null']
          type: array
          title: Deviates
          description: That of each of `deleted_rows`, just before its deletion.
        deviate_limits: {$ref: '#/components/schemas/Interval'}
        is_complete: {type: boolean, title: Is Complete, description: 'False if the deletion stopped at
            its limit, or at data with no finite fit.'}
      type: object
      required: [rows, ids, deleted_rows, deviates, deviate_limits, is_complete]
      title: MaskedOutliers
      description: The outcome of deleting the row with the largest deviate and refitting, repeatedly.
    Masses:
      properties:
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        event_type:
          anyOf:
          - items:
              type: string
              enum: [event_of_interest, competing, any]
            type: array
          - {type: 'null'}
          title: Event Type
          description: With `competing_values`. A censored tail is of `any` type.
        mass:
          items:
            type: [number, 'null']
          type: array
          title: Mass
        mass_under_null:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Mass Under Null
      type: object
      required: [time, event_type, mass, mass_under_null]
      title: Masses
      description: The points that have mass. A censored tail's lies just past the largest time.
    Mean:
      additionalProperties: false
      description: If the largest time, or over 30% of rows, are censored, it is restricted to that time.
      properties:
        type: {const: mean, title: Type, type: string}
      required: [type]
      title: Mean
      type: object
    MeanCumulativeCount:
      additionalProperties: false
      description: The mean number of recurrent events that a subject has had by `at`. It needs `subject`.
      properties:
        type: {const: mean_cumulative_count, title: Type, type: string}
        at: {maximum: 1.0e+70, minimum: -1.0e+70, title: At, type: number}
      required: [type, at]
      title: MeanCumulativeCount
      type: object
    MeasurementOutcome:
      additionalProperties: false
      description: A value that is measured at each visit.
      properties:
        value: {description: 'A column, or else an expression in columns, such as log(bilirubin).', title: Value,
          type: string}
      required: [value]
      title: MeasurementOutcome
      type: object
    MedianLossRequest:
      additionalProperties: false
      description: Fits the median.
      properties:
        type: {const: median, title: Type, type: string}
      required: [type]
      title: MedianLossRequest
      type: object
    ModelParameter:
      properties:
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Null if the parameter was fixed, or is on a bound.
        at_boundary: {type: boolean, title: At Boundary, description: 'If so, all other results are those
            of the model fixed at this value.'}
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Profile likelihood limits, for an estimated variance of `shared_gamma_frailty`.
      type: object
      required: [estimate, std_error, at_boundary, interval]
      title: ModelParameter
    MonteCarloErrors:
      properties:
        coverage:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Coverage
        mean_width:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Mean Width
        bias:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Bias
        rmse:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Rmse
      type: object
      required: [coverage, mean_width, bias, rmse]
      title: MonteCarloErrors
      description: The standard errors that come from the number of runs being finite.
    Normal:
      additionalProperties: false
      properties:
        distribution: {const: normal, title: Distribution, type: string}
        mean: {default: 0.0, maximum: 1000000000000.0, minimum: -1000000000000.0, title: Mean, type: number}
        sd: {default: 1.0, maximum: 1000000000000.0, minimum: 1.0e-12, title: Sd, type: number}
      required: [distribution]
      title: Normal
      type: object
    NormalCurvatures:
      properties:
        curvature:
          items:
            type: [number, 'null']
          type: array
          title: Curvature
          description: The normal curvature of the likelihood displacement when one unit is perturbed.
        maximum_curvature:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Maximum Curvature
        direction:
          items:
            type: [number, 'null']
          type: array
          title: Direction
          description: The perturbation, of unit length, that has the maximum curvature.
      type: object
      required: [curvature, maximum_curvature, direction]
      title: NormalCurvatures
    NumbersAtRisk:
      properties:
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        count:
          items: {type: integer}
          type: array
          title: Count
      type: object
      required: [time, count]
      title: NumbersAtRisk
      description: How many are still followed at a few round times.
    OneStepDiagnosticsRequest:
      additionalProperties: false
      description: One-step deletion of every unit, with refits of the top ten. It has no options.
      properties: {}
      title: OneStepDiagnosticsRequest
      type: object
    Page_Batch_:
      properties:
        items:
          items: {$ref: '#/components/schemas/Batch'}
          type: array
          title: Items
        next:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Next
          description: The URL of the next page.
      type: object
      required: [items, next]
      title: Page[Batch]
    Page_Dataset_:
      properties:
        items:
          items: {$ref: '#/components/schemas/Dataset'}
          type: array
          title: Items
        next:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Next
          description: The URL of the next page.
      type: object
      required: [items, next]
      title: Page[Dataset]
    Page_Job_:
      properties:
        items:
          items: {$ref: '#/components/schemas/Job'}
          type: array
          title: Items
        next:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Next
          description: The URL of the next page.
      type: object
      required: [items, next]
      title: Page[Job]
    Page_Label_:
      properties:
        items:
          items: {$ref: '#/components/schemas/Label'}
          type: array
          title: Items
        next:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Next
          description: The URL of the next page.
      type: object
      required: [items, next]
      title: Page[Label]
    ParameterResult:
      properties:
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Under a sandwich `covariance`, except for a quantile.
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: The sandwich variance over that of independent rows. It divides the statistic.
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: The denominator degrees of freedom of the F distribution; null for any other calibration.
        type: {type: string, title: Type}
        at:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: At
        horizon:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Horizon
        of:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Of
        probability:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Probability
        event_type:
          anyOf:
          - type: string
            enum: [event_of_interest, competing, any]
          - {type: 'null'}
          title: Event Type
          description: 'With `competing_values`: the event of interest, or the first event of `any` type.'
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        estimate_range:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Under interval censoring, the values that fit equally well; the estimate is their
            middle.
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        critical_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Critical Value
          description: The value of the statistic at the limits of the interval.
        support:
          type: string
          enum: [free, observed]
          title: Support
        events: {type: integer, title: Events, description: 'Up to the parameter''s time. With `competing_values`,
            only the events of interest.'}
        competing_events:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Competing Events
        at_risk:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: At Risk
        conditional_on:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Conditional On
        floor:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Floor
        profile:
          anyOf:
          - {$ref: '#/components/schemas/ProfileCurve'}
          - {type: 'null'}
      type: object
      required: [std_error, design_effect, df, type, at, horizon, of, probability, event_type, estimate,
        estimate_range, interval, reason, critical_value, support, events, competing_events, at_risk,
        conditional_on, floor, profile]
      title: ParameterResult
    ParameterSummary:
      properties:
        name: {type: string, title: Name}
        truth:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Truth
          description: Null if it was neither given nor derived; coverage, bias and RMSE are then null
            too.
        coverage:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Coverage
          description: The fraction of intervals that contain the true value; a null limit is unbounded.
        mean_width:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Mean Width
          description: The mean width of the intervals that have both limits.
        median_width:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Median Width
          description: Their median width, accurate to 0.25%.
        bias:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Bias
        rmse:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Rmse
        mean_estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Mean Estimate
        sd:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Sd
          description: The standard deviation of the estimates.
        monte_carlo_errors: {$ref: '#/components/schemas/MonteCarloErrors'}
        estimates: {type: integer, title: Estimates, description: The runs that gave an estimate.}
        intervals: {type: integer, title: Intervals, description: The runs that gave an interval.}
        open_intervals: {type: integer, title: Open Intervals, description: Those of them with only one
            limit.}
      type: object
      required: [name, truth, coverage, mean_width, median_width, bias, rmse, mean_estimate, sd, monte_carlo_errors,
        estimates, intervals, open_intervals]
      title: ParameterSummary
    Perturbation:
      additionalProperties: false
      properties:
        scheme:
          enum: [case_weight, error_variance, response, random_effect]
          title: Scheme
          type: string
        unit:
          default: subject
          enum: [subject, case]
          title: Unit
          type: string
      required: [scheme]
      title: Perturbation
      type: object
    PerturbationInfluence:
      properties:
        scheme:
          type: string
          enum: [case_weight, error_variance, response, random_effect]
          title: Scheme
        unit:
          type: string
          enum: [subject, case]
          title: Unit
        subject:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Subject
          description: The subject ids; null unless the units are subjects.
        row:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Row
          description: The row numbers; null unless the units are cases.
        all: {$ref: '#/components/schemas/NormalCurvatures'}
        coefficients:
          anyOf:
          - {$ref: '#/components/schemas/NormalCurvatures'}
          - {type: 'null'}
        curve: {$ref: '#/components/schemas/NormalCurvatures'}
      type: object
      required: [scheme, unit, subject, row, all, coefficients, curve]
      title: PerturbationInfluence
    Poisson:
      additionalProperties: false
      properties:
        distribution: {const: poisson, title: Distribution, type: string}
        mean: {exclusiveMinimum: 0, maximum: 1000000.0, title: Mean, type: number}
      required: [distribution, mean]
      title: Poisson
      type: object
    PredictionRequest:
      additionalProperties: false
      description: Survival, or with competing risks the incidence, at chosen times for chosen covariates.
      properties:
        times:
          items: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          maxItems: 1000
          minItems: 1
          title: Times
          type: array
        rows:
          description: Each gives a value for every column of the formulas, and for `strata`.
          items:
            additionalProperties:
              anyOf:
              - {type: boolean}
              - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
              - {type: number}
              - {type: string}
            type: object
          maxItems: 1000
          minItems: 1
          title: Rows
          type: array
      required: [times, rows]
      title: PredictionRequest
      type: object
    Problem:
      properties:
        type: {type: string, title: Type}
        title: {type: string, title: Title}
        status: {type: integer, title: Status}
        code: {type: string, title: Code}
        detail: {type: string, title: Detail}
        errors:
          items: {$ref: '#/components/schemas/ProblemDetail'}
          type: array
          title: Errors
          default: []
        smallest_group:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Smallest Group
          description: 'If rows were read: the fewest subjects in a selection, group or level of them.'
      type: object
      required: [type, title, status, code, detail, errors, smallest_group]
      title: Problem
      description: Why there is no result.
    ProblemDetail:
      properties:
        message: {type: string, title: Message}
        pointer:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Pointer
          description: Where in the analysis, or else in the request, as a JSON pointer.
        column:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Column
        rows:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Rows
          description: The first 20 invalid rows, counted from 1 over the data rows.
      type: object
      required: [message, pointer, column, rows]
      title: ProblemDetail
    ProcessVariance:
      properties:
        log_variance:
          items:
            type: [number, 'null']
          type: array
          title: Log Variance
          description: "Coefficients of 1, u and u\xB2, where u runs from 0 at the first time to 1 at\
            \ the last."
        decay:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Decay
          description: "The correlation is exp(\u2212decay \xD7 the time between visits)."
      type: object
      required: [log_variance, decay]
      title: ProcessVariance
    ProfileCurve:
      properties:
        value:
          items:
            type: [number, 'null']
          type: array
          title: Value
        statistic:
          items:
            type: [number, 'null']
          type: array
          title: Statistic
      type: object
      required: [value, statistic]
      title: ProfileCurve
    ProfileRequest:
      additionalProperties: false
      properties:
        points: {default: 41, maximum: 1001, minimum: 3, title: Points, type: integer}
      title: ProfileRequest
      type: object
    PropensityCoefficient:
      properties:
        name: {type: string, title: Name}
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
      type: object
      required: [name, estimate]
      title: PropensityCoefficient
    PropensityHistogram:
      properties:
        edges:
          items:
            type: [number, 'null']
          type: array
          title: Edges
          description: Of 20 equal bins from 0 to 1.
        groups:
          items: {$ref: '#/components/schemas/GroupHistogram'}
          type: array
          title: Groups
      type: object
      required: [edges, groups]
      title: PropensityHistogram
    ProportionalHazardsRequest:
      additionalProperties: false
      description: The test that no coefficient has a linear trend in a function g of time.
      properties:
        transform:
          default: km
          description: "g: one minus the Kaplan\u2013Meier curve, time itself, or its logarithm."
          enum: [km, identity, log]
          title: Transform
          type: string
      title: ProportionalHazardsRequest
      type: object
    ProportionalHazardsResult:
      properties:
        terms:
          items: {$ref: '#/components/schemas/TermTrendTest'}
          type: array
          title: Terms
        overall: {$ref: '#/components/schemas/TrendTest'}
      type: object
      required: [terms, overall]
      title: ProportionalHazardsResult
    Provenance:
      properties:
        version: {type: string, title: Version}
        data_sha256:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Data Sha256
        analysis: {additionalProperties: true, type: object, title: Analysis, description: 'The specification,
            with every default filled in.'}
        column_labels:
          additionalProperties: {type: string}
          type: object
          title: Column Labels
          description: The variable labels that the file gives the columns that were read.
          default: {}
      type: object
      required: [version, data_sha256, analysis, column_labels]
      title: Provenance
    ProviderDiagnostics:
      properties:
        note: {type: string, title: Note, description: How the rows were found.}
        providers:
          items: {$ref: '#/components/schemas/FlagDiagnostics'}
          type: array
          title: Providers
          description: One entry for each flagged provider.
      type: object
      required: [note, providers]
      title: ProviderDiagnostics
    ProviderProfileAnalysis:
      additionalProperties: false
      description: Each provider's events, against those expected from its patients' case mix.
      properties:
        kind: {const: provider_profile, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        outcome: {$ref: '#/components/schemas/TimeOutcome'}
        provider: {description: 'The column of wards, hospitals or surgeons. Each row is one patient.',
          title: Provider, type: string}
        horizon: {description: Events after this time do not count., exclusiveMinimum: 0, maximum: 1.0e+70,
          minimum: -1.0e+70, title: Horizon, type: number}
        covariates:
          anyOf:
          - {minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: 'The case mix: what is known of a patient before the provider''s care starts.'
          title: Covariates
        ties:
          default: efron
          enum: [efron, breslow]
          title: Ties
          type: string
        interval:
          default: exact
          description: The Poisson interval of each ratio. It ignores overdispersion.
          enum: [exact, likelihood_ratio]
          title: Interval
          type: string
        overdispersion:
          anyOf:
          - {maximum: 4.0, minimum: 0, type: number}
          - enum: [conservative, estimate]
            type: string
          default: conservative
          description: "The variance \u03C6 of ordinary providers' true ratios. `estimate` treats its\
            \ estimate as known,\nwhich flags too many under strong heterogeneity; `conservative` enlarges\
            \ the estimate."
          title: Overdispersion
        false_discovery_rate: {default: 0.05, maximum: 0.5, minimum: 1.0e-06, title: False Discovery Rate,
          type: number}
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/FlagDiagnosticsRequest'}
          - {type: 'null'}
          default: null
      required: [kind, outcome, provider, horizon]
      title: ProviderProfileAnalysis
      type: object
    ProviderProfileResult:
      properties:
        kind: {type: string, const: provider_profile, title: Kind, default: provider_profile}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        coefficients:
          items: {$ref: '#/components/schemas/RatioCoefficient'}
          type: array
          title: Coefficients
          description: Of the Cox model stratified by provider, with Wald intervals.
        reference_levels:
          additionalProperties: {type: string}
          type: object
          title: Reference Levels
        overdispersion: {type: number, title: Overdispersion, description: "The \u03C6 behind the p-values,\
            \ flags and funnel limits."}
        p_value_threshold: {type: number, title: P Value Threshold, description: A provider is flagged
            if its `p_value` is at most this.}
        providers:
          items: {$ref: '#/components/schemas/ProviderResult'}
          type: array
          title: Providers
          description: In sorted order. A key without `patients` does not get those under the minimum
            count.
        funnel:
          items: {$ref: '#/components/schemas/FunnelCurve'}
          type: array
          title: Funnel
          description: At 0.05, then at `p_value_threshold`.
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/ProviderDiagnostics'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, coefficients, reference_levels, overdispersion, p_value_threshold,
        providers, funnel, diagnostics]
      title: ProviderProfileResult
    ProviderResult:
      properties:
        provider: {type: string, title: Provider}
        size: {type: integer, title: Size}
        observed: {type: integer, title: Observed}
        expected: {type: number, title: Expected}
        ratio:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Ratio
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: It ignores overdispersion, so it may exclude 1 without a flag.
        z_score:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Z Score
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        adjusted_p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Adjusted P Value
          description: Benjamini and Hochberg's.
        flag:
          type: string
          enum: [high, low, none]
          title: Flag
          default: none
        funnel_limits:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: The ratios beyond which this provider is flagged. `lower` is null if no count is
            that low.
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
      type: object
      required: [provider, size, observed, expected, ratio, interval, z_score, p_value, adjusted_p_value,
        flag, funnel_limits, reason]
      title: ProviderResult
      description: If no events are expected, the ratio and all that follows from it are null.
    Quantile:
      additionalProperties: false
      description: The first time by which this fraction of subjects has had the event.
      properties:
        type: {const: quantile, title: Type, type: string}
        probability: {default: 0.5, exclusiveMaximum: 1, exclusiveMinimum: 0, title: Probability, type: number}
      required: [type]
      title: Quantile
      type: object
    QuantileLossRequest:
      additionalProperties: false
      description: Fits a quantile.
      properties:
        type: {const: quantile, title: Type, type: string}
        probability: {maximum: 0.999999, minimum: 1.0e-06, title: Probability, type: number}
      required: [type, probability]
      title: QuantileLossRequest
      type: object
    QuantileResult:
      properties:
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Under a sandwich `covariance`, except for a quantile.
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: The sandwich variance over that of independent rows. It divides the statistic.
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: The denominator degrees of freedom of the F distribution; null for any other calibration.
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        estimate_range:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Under interval censoring, the values that fit equally well; the estimate is their
            middle.
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        probability: {type: number, title: Probability}
      type: object
      required: [std_error, design_effect, df, estimate, estimate_range, interval, reason, probability]
      title: QuantileResult
    Range:
      additionalProperties: false
      description: Numbers, or dates as YYYY-MM-DD, from `min` to `max` inclusive.
      properties:
        min:
          anyOf:
          - {type: number}
          - {type: string}
          - {type: 'null'}
          default: null
          title: Min
        max:
          anyOf:
          - {type: number}
          - {type: string}
          - {type: 'null'}
          default: null
          title: Max
      title: Range
      type: object
    RatioCoefficient:
      properties:
        name: {type: string, title: Name}
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: "On the \u03C7\xB2 scale."
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: "Of the t or F(1, df) distribution behind the interval and p-value; null for normal\
            \ or \u03C7\xB2."
        ratio:
          anyOf:
          - {$ref: '#/components/schemas/EffectRatio'}
          - {type: 'null'}
          description: Null where the exponentiated coefficient is no ratio, as for an intercept.
      type: object
      required: [name, estimate, std_error, interval, statistic, p_value, reason, df, ratio]
      title: RatioCoefficient
    Readiness:
      properties:
        status: {type: string, const: ok, title: Status, default: ok}
        broker: {type: boolean, title: Broker, description: 'False while it is unreachable. Jobs are still
            accepted, and run when it returns.'}
      type: object
      required: [status, broker]
      title: Readiness
    RegressionCases:
      properties:
        row:
          items: {type: integer}
          type: array
          title: Row
        id:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Id
        dfbeta:
          items:
            items:
              type: [number, 'null']
            type: array
          type: array
          title: Dfbeta
          description: The estimates less those without the row, in the order of `parameters`.
        cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Cook Distance
        empirical_cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Empirical Cook Distance
        welsch_kuh:
          items:
            type: [number, 'null']
          type: array
          title: Welsch Kuh
          description: The change in the row's own linear predictor, in standard errors.
        curvature:
          items:
            type: [number, 'null']
          type: array
          title: Curvature
          description: The local influence of the row's weight.
        direction:
          items:
            type: [number, 'null']
          type: array
          title: Direction
          description: The row's part in the change of weights that moves the fit most.
        pseudo_residual:
          items:
            type: [number, 'null']
          type: array
          title: Pseudo Residual
        deviate:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Deviate
          description: The residual on the standard normal scale. Null for `fine_gray`.
        likelihood_distance:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Likelihood Distance
        empirical_likelihood_distance:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Empirical Likelihood Distance
      type: object
      required: [row, id, dfbeta, cook_distance, empirical_cook_distance, welsch_kuh, curvature, direction,
        pseudo_residual, deviate, likelihood_distance, empirical_likelihood_distance]
      title: RegressionCases
      description: One entry for each row used. With weights, it describes one copy of the row.
    RegressionCoefficient:
      properties:
        name: {type: string, title: Name}
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: "On the \u03C7\xB2 scale."
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: "Of the t or F(1, df) distribution behind the interval and p-value; null for normal\
            \ or \u03C7\xB2."
        ratio:
          anyOf:
          - {$ref: '#/components/schemas/EffectRatio'}
          - {type: 'null'}
          description: Null where the exponentiated coefficient is no ratio, as for an intercept.
        robust_std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Robust Std Error
          description: From the sandwich variance, with no small-sample correction.
      type: object
      required: [name, estimate, std_error, interval, statistic, p_value, reason, df, ratio, robust_std_error]
      title: RegressionCoefficient
    RegressionDiagnostics:
      properties:
        parameters:
          items: {type: string}
          type: array
          title: Parameters
          description: The names of the entries of `dfbeta` and `estimates_without`.
        cases:
          anyOf:
          - {$ref: '#/components/schemas/RegressionCases'}
          - {type: 'null'}
        most_influential:
          anyOf:
          - items: {$ref: '#/components/schemas/RegressionInfluentialRow'}
            type: array
          - {type: 'null'}
          title: Most Influential
        cook_threshold:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Cook Threshold
        influential_rows:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Influential Rows
          description: Those with a Cook distance above the threshold.
        outlying_rows:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Outlying Rows
          description: "Those with a deviate beyond \xB12.576."
        indispensable_rows:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Indispensable Rows
          description: Those without which there is no finite fit. Their deletion measures are null.
        maximum_curvature:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Maximum Curvature
        information_ratio:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Information Ratio
          description: Near 1 under the model.
        subjects:
          anyOf:
          - {$ref: '#/components/schemas/SubjectInfluences'}
          - {type: 'null'}
        most_influential_subjects:
          anyOf:
          - items: {$ref: '#/components/schemas/InfluentialSubject'}
            type: array
          - {type: 'null'}
          title: Most Influential Subjects
        clusters:
          anyOf:
          - {$ref: '#/components/schemas/ClusterInfluences'}
          - {$ref: '#/components/schemas/ClusterFrailties'}
          - {type: 'null'}
          title: Clusters
        most_influential_clusters:
          anyOf:
          - items: {$ref: '#/components/schemas/InfluentialCluster'}
            type: array
          - {type: 'null'}
          title: Most Influential Clusters
        sensitivity:
          anyOf:
          - {$ref: '#/components/schemas/Sensitivity'}
          - {type: 'null'}
        masked_outliers:
          anyOf:
          - {$ref: '#/components/schemas/MaskedOutliers'}
          - {type: 'null'}
      type: object
      required: [parameters, cases, most_influential, cook_threshold, influential_rows, outlying_rows,
        indispensable_rows, maximum_curvature, information_ratio, subjects, most_influential_subjects,
        clusters, most_influential_clusters, sensitivity, masked_outliers]
      title: RegressionDiagnostics
      description: The fields from `cases` to `information_ratio` are null unless `units` includes cases.
    RegressionDiagnosticsRequest:
      additionalProperties: false
      description: Options for case-deletion influence diagnostics.
      properties:
        deletion:
          default: exact
          description: '`one_step` is faster, but can greatly underestimate an outlier''s influence.'
          enum: [exact, one_step]
          title: Deletion
          type: string
        units:
          anyOf:
          - items:
              enum: [cases, subjects, clusters]
              type: string
            maxItems: 3
            minItems: 1
            type: array
          - {type: 'null'}
          default: null
          description: What to delete. By default the subjects and clusters that are named, or else the
            cases.
          title: Units
        likelihood_distances: {default: false, description: "Whether to compute likelihood distances,\
            \ which take O(n\xB2) time.", title: Likelihood Distances, type: boolean}
        sensitivity:
          anyOf:
          - {$ref: '#/components/schemas/SensitivityRequest'}
          - {type: 'null'}
          default: null
          description: Search for few units whose deletion changes a conclusion; the largest of `units`.
        masked_outliers: {default: false, description: 'Whether to delete the most outlying row repeatedly,
            to find those that it hides.', title: Masked Outliers, type: boolean}
      title: RegressionDiagnosticsRequest
      type: object
    RegressionInfluentialRow:
      properties:
        row: {type: integer, title: Row}
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Id
        estimates_without:
          items:
            anyOf:
            - {type: number}
            - {type: 'null'}
          type: array
          title: Estimates Without
        cook_distance:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Cook Distance
        empirical_cook_distance:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Empirical Cook Distance
        welsch_kuh:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Welsch Kuh
        deviate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Deviate
      type: object
      required: [row, id, estimates_without, cook_distance, empirical_cook_distance, welsch_kuh, deviate]
      title: RegressionInfluentialRow
    RegressionTests:
      properties:
        wald: {$ref: '#/components/schemas/Test'}
        score:
          anyOf:
          - {$ref: '#/components/schemas/Test'}
          - {type: 'null'}
        likelihood_ratio:
          anyOf:
          - {$ref: '#/components/schemas/Test'}
          - {type: 'null'}
        empirical_likelihood:
          anyOf:
          - {$ref: '#/components/schemas/EmpiricalLikelihoodTest'}
          - {type: 'null'}
          description: Null only for a shared frailty model.
      type: object
      required: [wald, score, likelihood_ratio, empirical_likelihood]
      title: RegressionTests
      description: Tests of `null`.
    ReportOptions:
      additionalProperties: false
      description: Plain text for the report. Every key that can read the result can read it.
      properties:
        title:
          anyOf:
          - {maxLength: 200, minLength: 1, type: string}
          - {type: 'null'}
          default: null
          title: Title
        event_label:
          anyOf:
          - {maxLength: 200, minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: What the event is, such as "death from any cause".
          title: Event Label
        time_unit:
          anyOf:
          - {maxLength: 200, minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: The name of the unit, such as "years". Times are not converted.
          title: Time Unit
        column_labels:
          additionalProperties: {maxLength: 200, minLength: 1, type: string}
          default: {}
          description: A label for each column name. Names that the analysis does not use are ignored.
          maxProperties: 1000
          title: Column Labels
          type: object
      title: ReportOptions
      type: object
    ResidualLife:
      properties:
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Under a sandwich `covariance`, except for a quantile.
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: The sandwich variance over that of independent rows. It divides the statistic.
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: The denominator degrees of freedom of the F distribution; null for any other calibration.
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        estimate_range:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Under interval censoring, the values that fit equally well; the estimate is their
            middle.
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        at: {type: number, title: At}
        horizon:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Horizon
          description: If none was asked for and censoring leaves the tail unknown, the largest time.
      type: object
      required: [std_error, design_effect, df, estimate, estimate_range, interval, reason, at, horizon]
      title: ResidualLife
    ResidualLifeRequest:
      additionalProperties: false
      description: The mean time left to those who outlast `at`, counted up to `horizon`.
      properties:
        at: {maximum: 1.0e+70, minimum: -1.0e+70, title: At, type: number}
        horizon:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          title: Horizon
      required: [at]
      title: ResidualLifeRequest
      type: object
    RestrictedMean:
      additionalProperties: false
      description: The mean of min(t, horizon).
      properties:
        type: {const: restricted_mean, title: Type, type: string}
        horizon: {maximum: 1.0e+70, minimum: -1.0e+70, title: Horizon, type: number}
      required: [type, horizon]
      title: RestrictedMean
      type: object
    RestrictedMeanTimeLost:
      additionalProperties: false
      description: The area under the cumulative incidence up to `horizon`. It needs `competing_values`.
      properties:
        type: {const: restricted_mean_time_lost, title: Type, type: string}
        horizon: {maximum: 1.0e+70, minimum: -1.0e+70, title: Horizon, type: number}
      required: [type, horizon]
      title: RestrictedMeanTimeLost
      type: object
    RobustCoefficient:
      properties:
        name: {type: string, title: Name}
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: "On the \u03C7\xB2 scale."
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: "Of the t or F(1, df) distribution behind the interval and p-value; null for normal\
            \ or \u03C7\xB2."
        empirical_likelihood:
          anyOf:
          - {$ref: '#/components/schemas/EmpiricalLikelihoodInference'}
          - {type: 'null'}
      type: object
      required: [name, estimate, std_error, interval, statistic, p_value, reason, df, empirical_likelihood]
      title: RobustCoefficient
    RobustLongitudinalModelAnalysis:
      additionalProperties: false
      description: Covariate effects and a B-spline in time, with no model of the correlation.
      properties:
        kind: {const: robust_longitudinal_model, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        outcome: {$ref: '#/components/schemas/MeasurementOutcome'}
        time:
          description: When the value was measured. It may be negative, and times may tie.
          oneOf:
          - {type: string}
          - {$ref: '#/components/schemas/ElapsedTime'}
          title: Time
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: The subject id column. Without it, each row is a subject.
          title: Subject
        covariates:
          anyOf:
          - {minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: Each column is centred at its mean over the rows, so the curve describes an average
            row.
          title: Covariates
        curve_at:
          anyOf:
          - items: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
            maxItems: 10000
            minItems: 1
            type: array
          - {type: 'null'}
          default: null
          description: The times at which to give the curve.
          title: Curve At
        loss:
          default: {type: median}
          discriminator:
            mapping: {huber: '#/components/schemas/HuberLossRequest', least_squares: '#/components/schemas/LeastSquaresLossRequest',
              median: '#/components/schemas/MedianLossRequest', quantile: '#/components/schemas/QuantileLossRequest'}
            propertyName: type
          oneOf:
          - {$ref: '#/components/schemas/LeastSquaresLossRequest'}
          - {$ref: '#/components/schemas/HuberLossRequest'}
          - {$ref: '#/components/schemas/MedianLossRequest'}
          - {$ref: '#/components/schemas/QuantileLossRequest'}
          title: Loss
        degree: {default: 3, description: The degree of the B-splines., maximum: 3, minimum: 1, title: Degree,
          type: integer}
        interior_knots:
          anyOf:
          - {maximum: 200, minimum: 0, type: integer}
          - {type: 'null'}
          default: null
          description: Fixes their number. By default the information criterion chooses it.
          title: Interior Knots
        max_interior_knots: {default: 10, maximum: 200, minimum: 0, title: Max Interior Knots, type: integer}
        empirical_likelihood: {default: false, description: Adds subject-level empirical likelihood intervals;
            for least squares and Huber only., title: Empirical Likelihood, type: boolean}
        covariance:
          default: corrected_sandwich
          description: '`sandwich` is the textbook method, which has no small-sample correction.'
          enum: [sandwich, corrected_sandwich]
          title: Covariance
          type: string
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/OneStepDiagnosticsRequest'}
          - {type: 'null'}
          default: null
      required: [kind, outcome, time]
      title: RobustLongitudinalModelAnalysis
      type: object
    RobustLongitudinalModelResult:
      properties:
        kind: {type: string, const: robust_longitudinal_model, title: Kind, default: robust_longitudinal_model}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        reference_levels:
          additionalProperties: {type: string}
          type: object
          title: Reference Levels
          description: The level of each categorical factor that its other levels are compared with.
          default: {}
        covariance:
          anyOf:
          - {$ref: '#/components/schemas/CovarianceMethod'}
          - {type: 'null'}
        curve: {$ref: '#/components/schemas/Curve'}
        curve_grid: {$ref: '#/components/schemas/Curve', description: 'The same curve at even steps over
            the whole time range, for drawing.'}
        term_tests:
          items: {$ref: '#/components/schemas/TermTest'}
          type: array
          title: Term Tests
          default: []
        spline_curves:
          items: {$ref: '#/components/schemas/SplineCurve'}
          type: array
          title: Spline Curves
          default: []
        subjects_remaining:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: The subjects whose last visit is at or after each time. Null without `subject`.
        traces:
          anyOf:
          - {$ref: '#/components/schemas/Traces'}
          - {type: 'null'}
        coefficients:
          items: {$ref: '#/components/schemas/RobustCoefficient'}
          type: array
          title: Coefficients
        interior_knots: {type: integer, title: Interior Knots}
        knots:
          items:
            type: [number, 'null']
          type: array
          title: Knots
          description: The interior ones.
        knot_search: {$ref: '#/components/schemas/KnotSearch'}
        objective:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Objective
          description: The minimised loss.
        scale:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Scale
          description: Huber's scale of the errors.
        bandwidth:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Bandwidth
          description: The bandwidth of the density estimate behind a quantile's standard errors.
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/DeletionDiagnostics'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, reference_levels, covariance, curve, curve_grid,
        term_tests, spline_curves, subjects_remaining, traces, coefficients, interior_knots, knots, knot_search,
        objective, scale, bandwidth, diagnostics]
      title: RobustLongitudinalModelResult
    RunFailures:
      properties:
        code: {type: string, title: Code}
        count: {type: integer, title: Count}
        first_run: {type: integer, title: First Run, description: Counted from 1.}
        message: {type: string, title: Message, description: That of the first run.}
      type: object
      required: [code, count, first_run, message]
      title: RunFailures
    Sample:
      properties:
        rows_read: {type: integer, title: Rows Read}
        rows_used: {type: integer, title: Rows Used}
        size: {type: integer, title: Size, description: The total weight.}
        events:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Events
          description: With `competing_values`, only the events of interest.
        competing_events:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Competing Events
          description: Null without `competing_values`.
        subjects: {type: integer, title: Subjects}
        clusters:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Clusters
          description: The independent units, if the analysis has `subject`, `cluster` or `sampling_weights`.
        smallest_group: {type: integer, title: Smallest Group, description: 'The fewest subjects in any
            group, stratum, level of a factor or of a two-valued covariate,

            or cell of an interaction; else in the whole. A weighted row counts once.'}
        excluded:
          items: {$ref: '#/components/schemas/Exclusion'}
          type: array
          title: Excluded
          default: []
      type: object
      required: [rows_read, rows_used, size, events, competing_events, subjects, clusters, smallest_group,
        excluded]
      title: Sample
      description: 'Row counts: rows_read = rows_used + the excluded rows.'
    SchoenfeldResiduals:
      properties:
        terms:
          items: {type: string}
          type: array
          title: Terms
          description: The term of each coefficient.
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        event_fraction:
          items:
            type: [number, 'null']
          type: array
          title: Event Fraction
        scaled_residuals:
          items:
            items:
              type: [number, 'null']
            type: array
          type: array
          title: Scaled Residuals
          description: For each time, an estimate of every coefficient at that time.
      type: object
      required: [terms, time, event_fraction, scaled_residuals]
      title: SchoenfeldResiduals
      description: Means over the events at each time. Beyond 300 times, consecutive ones are pooled.
    ScreenSummary:
      properties:
        screen:
          type: string
          enum: [top, influential, outlying, masked_outliers]
          title: Screen
          description: '`top` flags the rows with the largest Cook distances, as many as were altered.'
        runs: {type: integer, title: Runs}
        mean_found:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Mean Found
          description: Altered rows flagged in a run.
        monte_carlo_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Monte Carlo Error
        mean_false:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Mean False
          description: Other rows flagged in a run.
        found_rates:
          items:
            type: [number, 'null']
          type: array
          title: Found Rates
          description: How often each altered row was flagged.
        found_counts:
          items: {type: integer}
          type: array
          title: Found Counts
          description: "The runs in which 0, 1, 2, \u2026 altered rows were flagged."
      type: object
      required: [screen, runs, mean_found, monte_carlo_error, mean_false, found_rates, found_counts]
      title: ScreenSummary
      description: The detection performance of one screening rule.
    Sensitivity:
      properties:
        term: {type: string, title: Term}
        unit:
          type: string
          enum: [row, subject, cluster]
          title: Unit
        unit_count: {type: integer, title: Unit Count}
        max_count: {type: integer, title: Max Count, description: The most units that `max_fraction` allows.}
        significance: {$ref: '#/components/schemas/SensitivitySet', description: "Moves the p-value across\
            \ 1 \u2212 `confidence`, in whichever direction applies."}
        sign: {$ref: '#/components/schemas/SensitivitySet', description: Moves the estimate to the other
            side of its null value.}
      type: object
      required: [term, unit, unit_count, max_count, significance, sign]
      title: Sensitivity
    SensitivityRequest:
      additionalProperties: false
      description: A search for few units whose deletion changes the conclusion about one term.
      properties:
        term: {description: 'A coefficient''s name, or a contrast''s group.', maxLength: 1000, minLength: 1,
          title: Term, type: string}
        max_fraction: {default: 0.05, description: The largest fraction of the units to delete., exclusiveMinimum: 0,
          maximum: 0.5, title: Max Fraction, type: number}
      required: [term]
      title: SensitivityRequest
      type: object
    SensitivitySet:
      properties:
        count:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Count
          description: 'The number of units: an upper bound on the fewest that change the conclusion.'
        rows:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Rows
          description: All the units' rows, ascending. With `weights`, a row is listed once per deleted
            copy.
        ids:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Ids
          description: The subjects or clusters; or else each row's `id`, if the analysis has one.
        estimate_without:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate Without
        interval_without:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        p_value_without:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value Without
        reason:
          anyOf:
          - type: string
            enum: [not_reached, not_available]
          - {type: 'null'}
          title: Reason
          description: '`not_available` if the full data give no p-value, or no sign, to change.'
        path:
          anyOf:
          - {$ref: '#/components/schemas/DeletionPath'}
          - {type: 'null'}
      type: object
      required: [count, rows, ids, estimate_without, interval_without, p_value_without, reason, path]
      title: SensitivitySet
      description: A set of units, and the result of the same analysis without it. Null if none was found.
    SerialProcess:
      additionalProperties: false
      description: Deviations within a subject whose correlation fades with the time between visits.
      properties:
        type: {const: ornstein_uhlenbeck, title: Type, type: string}
        variance_degree: {default: 0, description: The degree in time of the logarithm of its variance.,
          maximum: 2, minimum: 0, title: Variance Degree, type: integer}
      required: [type]
      title: SerialProcess
      type: object
    SimulatedClusters:
      additionalProperties: false
      description: 'Clusters of nearly equal size. A shared gamma frailty makes their event times dependent,

        and leaves each row''s distribution as the design states it.'
      properties:
        count: {maximum: 1000000, minimum: 2, title: Count, type: integer}
        kendall_tau: {default: 0.0, description: 'The rank correlation of two event times in one cluster,
            given the covariates.', maximum: 0.98, minimum: 0, title: Kendall Tau, type: number}
        group_unit:
          default: row
          description: Whether each cluster has rows of every group, or belongs to one group.
          enum: [row, cluster]
          title: Group Unit
          type: string
      required: [count]
      title: SimulatedClusters
      type: object
    SimulatedErrors:
      additionalProperties: false
      description: Independent normal errors.
      properties:
        sd: {default: 1.0, maximum: 1000000000000.0, minimum: 0, title: Sd, type: number}
        contamination:
          anyOf:
          - {$ref: '#/components/schemas/Contamination'}
          - {type: 'null'}
          default: null
      title: SimulatedErrors
      type: object
    SimulatedGroup:
      additionalProperties: false
      properties:
        label: {pattern: '^[A-Za-z]([A-Za-z0-9_ -]{0,38}[A-Za-z0-9])?$', title: Label, type: string}
        share: {default: 1.0, description: 'The group''s size, relative to the other groups''.', maximum: 1000000.0,
          minimum: 1.0e-06, title: Share, type: number}
        coefficient: {default: 0.0, description: 'Acts through the design''s `model`, like a covariate''s.',
          maximum: 1000000000000.0, minimum: -1000000000000.0, title: Coefficient, type: number}
        event:
          anyOf:
          - discriminator:
              mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
                lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson',
                uniform: '#/components/schemas/Uniform', weibull: '#/components/schemas/Weibull'}
              propertyName: distribution
            oneOf:
            - {$ref: '#/components/schemas/Exponential'}
            - {$ref: '#/components/schemas/Weibull'}
            - {$ref: '#/components/schemas/Lognormal'}
            - {$ref: '#/components/schemas/Uniform'}
            - {$ref: '#/components/schemas/Poisson'}
            - {$ref: '#/components/schemas/Constant'}
          - {type: 'null'}
          default: null
          description: Overrides the design's distribution for this group.
          title: Event
        censoring:
          anyOf:
          - discriminator:
              mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
                lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson',
                uniform: '#/components/schemas/Uniform', weibull: '#/components/schemas/Weibull'}
              propertyName: distribution
            oneOf:
            - {$ref: '#/components/schemas/Exponential'}
            - {$ref: '#/components/schemas/Weibull'}
            - {$ref: '#/components/schemas/Lognormal'}
            - {$ref: '#/components/schemas/Uniform'}
            - {$ref: '#/components/schemas/Poisson'}
            - {$ref: '#/components/schemas/Constant'}
          - {type: 'null'}
          default: null
          description: Overrides the design's distribution for this group.
          title: Censoring
        competing_event:
          anyOf:
          - discriminator:
              mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
                lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson',
                uniform: '#/components/schemas/Uniform', weibull: '#/components/schemas/Weibull'}
              propertyName: distribution
            oneOf:
            - {$ref: '#/components/schemas/Exponential'}
            - {$ref: '#/components/schemas/Weibull'}
            - {$ref: '#/components/schemas/Lognormal'}
            - {$ref: '#/components/schemas/Uniform'}
            - {$ref: '#/components/schemas/Poisson'}
            - {$ref: '#/components/schemas/Constant'}
          - {type: 'null'}
          default: null
          description: Overrides the design's distribution for this group.
          title: Competing Event
        competing_coefficient: {default: 0.0, description: The log hazard ratio of the time to the competing
            event., maximum: 1000000000000.0, minimum: -1000000000000.0, title: Competing Coefficient,
          type: number}
      required: [label]
      title: SimulatedGroup
      type: object
    SimulatedProcess:
      additionalProperties: false
      description: "A stationary Gaussian process with covariance variance \xD7 exp(\u2212decay \xD7 |t\
        \ \u2212 s|)."
      properties:
        variance: {maximum: 1000000000000.0, minimum: 0, title: Variance, type: number}
        decay: {maximum: 1000000000000.0, minimum: 0, title: Decay, type: number}
      required: [variance, decay]
      title: SimulatedProcess
      type: object
    Simulation:
      additionalProperties: false
      description: Draws many datasets from a design, and scores each analysis against the truth.
      properties:
        kind: {const: simulation, title: Kind, type: string}
        design:
          discriminator:
            mapping: {longitudinal: '#/components/schemas/LongitudinalDesign', survival: '#/components/schemas/SurvivalDesign'}
            propertyName: type
          oneOf:
          - {$ref: '#/components/schemas/SurvivalDesign'}
          - {$ref: '#/components/schemas/LongitudinalDesign'}
          title: Design
        analyses:
          description: Each sees the same data, and names the design's columns.
          items:
            discriminator:
              mapping: {aft_model: '#/components/schemas/AftModelAnalysis', comparison: '#/components/schemas/ComparisonAnalysis',
                estimating_equations: '#/components/schemas/EstimatingEquationsAnalysis', functional: '#/components/schemas/FunctionalAnalysis',
                longitudinal_model: '#/components/schemas/LongitudinalModelAnalysis', provider_profile: '#/components/schemas/ProviderProfileAnalysis',
                robust_longitudinal_model: '#/components/schemas/RobustLongitudinalModelAnalysis', survival_curve: '#/components/schemas/SurvivalCurveAnalysis',
                transformation_model: '#/components/schemas/TransformationModelAnalysis'}
              propertyName: kind
            oneOf:
            - {$ref: '#/components/schemas/FunctionalAnalysis'}
            - {$ref: '#/components/schemas/SurvivalCurveAnalysis'}
            - {$ref: '#/components/schemas/ComparisonAnalysis'}
            - {$ref: '#/components/schemas/ProviderProfileAnalysis'}
            - {$ref: '#/components/schemas/TransformationModelAnalysis'}
            - {$ref: '#/components/schemas/AftModelAnalysis'}
            - {$ref: '#/components/schemas/EstimatingEquationsAnalysis'}
            - {$ref: '#/components/schemas/LongitudinalModelAnalysis'}
            - {$ref: '#/components/schemas/RobustLongitudinalModelAnalysis'}
          maxItems: 20
          minItems: 1
          title: Analyses
          type: array
        names:
          anyOf:
          - items: {maxLength: 100, minLength: 1, type: string}
            maxItems: 20
            type: array
          - {type: 'null'}
          default: null
          description: What to call each analysis in the tables and plots.
          title: Names
        truth:
          anyOf:
          - items:
              anyOf:
              - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
              - {type: 'null'}
            maxItems: 1000
            type: array
          - items:
              anyOf:
              - items:
                  anyOf:
                  - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
                  - {type: 'null'}
                maxItems: 1000
                type: array
              - {type: 'null'}
            maxItems: 20
            type: array
          - {type: 'null'}
          default: null
          description: 'The true value of each parameter: one list for all the analyses, or one list for
            each.

            What is null or left out is derived from the design, where it can be.'
          title: Truth
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Only its `title` applies.
        runs: {default: 1000, maximum: 100000, minimum: 1, title: Runs, type: integer}
        seed: {default: 0, exclusiveMaximum: 9223372036854775808, minimum: 0, title: Seed, type: integer}
      required: [kind, design, analyses]
      title: Simulation
      type: object
    SimulationResult:
      properties:
        kind: {type: string, const: simulation, title: Kind, default: simulation}
        runs: {type: integer, title: Runs}
        rows: {type: integer, title: Rows, description: In each run.}
        censored_proportion:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Censored Proportion
          description: Over all runs. Null for repeated measurements.
        censoring_scale:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Censoring Scale
          description: The factor on follow-up that gives the design's `censored_proportion`.
        summaries:
          items: {$ref: '#/components/schemas/AnalysisSummary'}
          type: array
          title: Summaries
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      type: object
      required: [kind, runs, rows, censored_proportion, censoring_scale, summaries, warnings, provenance]
      title: SimulationResult
    SplineCurve:
      properties:
        term: {type: string, title: Term}
        value:
          items:
            type: [number, 'null']
          type: array
          title: Value
        estimate:
          items:
            type: [number, 'null']
          type: array
          title: Estimate
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
      type: object
      required: [term, value, estimate, lower, upper]
      title: SplineCurve
      description: 'A spline''s part of the linear predictor, relative to its variable''s median.


        Factors that interact with it are at their reference level, or at 0.'
    StatisticQuantiles:
      properties:
        probability:
          items:
            type: [number, 'null']
          type: array
          title: Probability
        statistic:
          items:
            type: [number, 'null']
          type: array
          title: Statistic
          description: Null where it is infinite.
        chi_square:
          items:
            type: [number, 'null']
          type: array
          title: Chi Square
      type: object
      required: [probability, statistic, chi_square]
      title: StatisticQuantiles
    StatusCounts:
      properties:
        queued: {type: integer, title: Queued, default: 0}
        running: {type: integer, title: Running, default: 0}
        succeeded: {type: integer, title: Succeeded, default: 0}
        failed: {type: integer, title: Failed, default: 0}
        cancelled: {type: integer, title: Cancelled, default: 0}
      type: object
      required: [queued, running, succeeded, failed, cancelled]
      title: StatusCounts
    SubgroupEffects:
      properties:
        column: {type: string, title: Column}
        levels:
          items: {$ref: '#/components/schemas/LevelEffect'}
          type: array
          title: Levels
        interaction: {$ref: '#/components/schemas/Test', description: 'Wald''s test that the finite estimates
            are equal. Its statistic is null if there are fewer

            than two, or if the levels share clusters, which makes the estimates dependent.'}
      type: object
      required: [column, levels, interaction]
      title: SubgroupEffects
    SubgroupEffectsRequest:
      additionalProperties: false
      description: One coefficient, from the model fitted within each level of some columns.
      properties:
        term: {description: 'The name of a coefficient, or of a term that has only one.', title: Term,
          type: string}
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          description: Each column is taken alone; they are not crossed.
          title: By
      required: [term, by]
      title: SubgroupEffectsRequest
      type: object
    SubgroupResult_AftModelResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/AftModelResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[AftModelResult]
    SubgroupResult_ComparisonResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/ComparisonResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[ComparisonResult]
    SubgroupResult_EstimatingEquationsResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/EstimatingEquationsResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[EstimatingEquationsResult]
    SubgroupResult_FunctionalResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/FunctionalResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[FunctionalResult]
    SubgroupResult_LongitudinalModelResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/LongitudinalModelResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[LongitudinalModelResult]
    SubgroupResult_ProviderProfileResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/ProviderProfileResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[ProviderProfileResult]
    SubgroupResult_RobustLongitudinalModelResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/RobustLongitudinalModelResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[RobustLongitudinalModelResult]
    SubgroupResult_SurvivalCurveResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/SurvivalCurveResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[SurvivalCurveResult]
    SubgroupResult_TransformationModelResult_:
      properties:
        key:
          additionalProperties: {type: string}
          type: object
          title: Key
        subjects: {type: integer, title: Subjects, description: Before any row was excluded. A weighted
            row counts once.}
        result:
          anyOf:
          - {$ref: '#/components/schemas/TransformationModelResult'}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Problem'}
          - {type: 'null'}
        at_risk:
          anyOf:
          - {$ref: '#/components/schemas/NumbersAtRisk'}
          - {type: 'null'}
          description: 'For up to six subgroups of a `survival_curve`: the counts at times that all share.'
      type: object
      required: [key, subjects, result, error, at_risk]
      title: SubgroupResult[TransformationModelResult]
    Subgroups_AftModelResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_AftModelResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[AftModelResult]
    Subgroups_ComparisonResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_ComparisonResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[ComparisonResult]
    Subgroups_EstimatingEquationsResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_EstimatingEquationsResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[EstimatingEquationsResult]
    Subgroups_FunctionalResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_FunctionalResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[FunctionalResult]
    Subgroups_LongitudinalModelResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_LongitudinalModelResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[LongitudinalModelResult]
    Subgroups_ProviderProfileResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_ProviderProfileResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[ProviderProfileResult]
    Subgroups_RobustLongitudinalModelResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_RobustLongitudinalModelResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[RobustLongitudinalModelResult]
    Subgroups_SurvivalCurveResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_SurvivalCurveResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[SurvivalCurveResult]
    Subgroups_TransformationModelResult_:
      properties:
        kind: {type: string, const: subgroups, title: Kind, default: subgroups}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        subgroups:
          items: {$ref: '#/components/schemas/SubgroupResult_TransformationModelResult_'}
          type: array
          title: Subgroups
      type: object
      required: [kind, sample, warnings, provenance, subgroups]
      title: Subgroups[TransformationModelResult]
    SubjectDiagnostics:
      properties:
        subject:
          items: {type: string}
          type: array
          title: Subject
        rows:
          items: {type: integer}
          type: array
          title: Rows
          description: The subject's number of visits.
        dfbeta:
          items:
            items:
              type: [number, 'null']
            type: array
          type: array
          title: Dfbeta
          description: The coefficients minus those without the subject.
        cook_distance:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Cook Distance
        curve_cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Curve Cook Distance
        outlier_statistic:
          items:
            type: [number, 'null']
          type: array
          title: Outlier Statistic
          description: "\u03C7\xB2, on as many degrees of freedom as the subject has visits."
        outlier_p_value:
          items:
            type: [number, 'null']
          type: array
          title: Outlier P Value
        outlier_adjusted_p_value:
          items:
            type: [number, 'null']
          type: array
          title: Outlier Adjusted P Value
          description: The outlier p-value, Bonferroni-adjusted over all subjects.
      type: object
      required: [subject, rows, dfbeta, cook_distance, curve_cook_distance, outlier_statistic, outlier_p_value,
        outlier_adjusted_p_value]
      title: SubjectDiagnostics
      description: One entry for each subject, by first appearance.
    SubjectInfluences:
      properties:
        rows:
          items: {type: integer}
          type: array
          title: Rows
          description: The number of its rows.
        dfbeta:
          items:
            items:
              type: [number, 'null']
            type: array
          type: array
          title: Dfbeta
          description: The estimates less those without all its rows, in the order of `parameters`.
        cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Cook Distance
        empirical_cook_distance:
          items:
            type: [number, 'null']
          type: array
          title: Empirical Cook Distance
        subject:
          items: {type: string}
          type: array
          title: Subject
      type: object
      required: [rows, dfbeta, cook_distance, empirical_cook_distance, subject]
      title: SubjectInfluences
    Summary:
      properties:
        title: {type: string, title: Title}
        findings:
          items: {type: string}
          type: array
          title: Findings
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
        tables:
          items: {$ref: '#/components/schemas/TablePreview'}
          type: array
          title: Tables
      type: object
      required: [title, findings, warnings, tables]
      title: Summary
      description: A result in words, with its main tables.
    Survival:
      additionalProperties: false
      description: The probability that t > at.
      properties:
        type: {const: survival, title: Type, type: string}
        at: {maximum: 1.0e+70, minimum: -1.0e+70, title: At, type: number}
      required: [type, at]
      title: Survival
      type: object
    SurvivalAt:
      properties:
        std_error:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Std Error
          description: Under a sandwich `covariance`, except for a quantile.
        design_effect:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Design Effect
          description: The sandwich variance over that of independent rows. It divides the statistic.
        df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Df
          description: The denominator degrees of freedom of the F distribution; null for any other calibration.
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        estimate_range:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
          description: Under interval censoring, the values that fit equally well; the estimate is their
            middle.
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
        time: {type: number, title: Time}
        at_risk: {type: integer, title: At Risk}
        events: {type: integer, title: Events, description: 'Up to this time. With `competing_values`,
            only the events of interest.'}
        competing_events:
          anyOf:
          - {type: integer}
          - {type: 'null'}
          title: Competing Events
        cumulative_incidence:
          anyOf:
          - {$ref: '#/components/schemas/CurveEstimate'}
          - {type: 'null'}
        competing_incidence:
          anyOf:
          - {$ref: '#/components/schemas/CurveEstimate'}
          - {type: 'null'}
      type: object
      required: [std_error, design_effect, df, estimate, estimate_range, interval, reason, time, at_risk,
        events, competing_events, cumulative_incidence, competing_incidence]
      title: SurvivalAt
      description: With `competing_values`, the estimate is event-free survival.
    SurvivalCovariate:
      additionalProperties: false
      properties:
        name: {pattern: '^[A-Za-z][A-Za-z0-9_]{0,39}$', title: Name, type: string}
        values:
          default: {distribution: normal, mean: 0.0, sd: 1.0}
          discriminator:
            mapping: {bernoulli: '#/components/schemas/Bernoulli', constant: '#/components/schemas/Constant',
              exponential: '#/components/schemas/Exponential', lognormal: '#/components/schemas/Lognormal',
              normal: '#/components/schemas/Normal', poisson: '#/components/schemas/Poisson', uniform: '#/components/schemas/Uniform',
              weibull: '#/components/schemas/Weibull'}
            propertyName: distribution
          oneOf:
          - {$ref: '#/components/schemas/Exponential'}
          - {$ref: '#/components/schemas/Weibull'}
          - {$ref: '#/components/schemas/Lognormal'}
          - {$ref: '#/components/schemas/Uniform'}
          - {$ref: '#/components/schemas/Poisson'}
          - {$ref: '#/components/schemas/Constant'}
          - {$ref: '#/components/schemas/Normal'}
          - {$ref: '#/components/schemas/Bernoulli'}
          title: Values
        coefficient: {default: 0.0, maximum: 1000000000000.0, minimum: -1000000000000.0, title: Coefficient,
          type: number}
        unit:
          default: row
          description: Whether `values` is drawn for each row, or once for each cluster.
          enum: [row, cluster]
          title: Unit
          type: string
        competing_coefficient: {default: 0.0, description: The log hazard ratio of the time to the competing
            event., maximum: 1000000000000.0, minimum: -1000000000000.0, title: Competing Coefficient,
          type: number}
      required: [name]
      title: SurvivalCovariate
      type: object
    SurvivalCurve:
      properties:
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        after:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: After
        at_risk:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: At Risk
        events:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Events
        competing_events:
          anyOf:
          - items: {type: integer}
            type: array
          - {type: 'null'}
          title: Competing Events
          description: With `competing_values`, those among `events`. The curve is then event-free survival.
        survival:
          items:
            type: [number, 'null']
          type: array
          title: Survival
        lower:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Lower
        upper:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Upper
        std_error:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Std Error
        design_effect:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Design Effect
          description: Both are given only under a sandwich `covariance`.
      type: object
      required: [time, after, at_risk, events, competing_events, survival, lower, upper, std_error, design_effect]
      title: SurvivalCurve
      description: 'One entry for each event time, with pointwise limits.


        Under left or interval censoring there is one for each stretch (after, time] in which the

        curve falls, and no counts or limits.'
    SurvivalCurveAnalysis:
      additionalProperties: false
      description: The survival curve of one sample, with empirical-likelihood limits.
      properties:
        kind: {const: survival_curve, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'The patient id column, where a patient has several rows. Each covers (entry, time],
            and they

            must not overlap.'
          title: Subject
        cluster:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: The column of independent units, such as hospitals. By default the subject, else
            the row.
          title: Cluster
        sampling_weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Positive weights, such as inverse probabilities of selection. Only their ratios
            matter.
          title: Sampling Weights
        outcome:
          oneOf:
          - {$ref: '#/components/schemas/TimeOutcome'}
          - {$ref: '#/components/schemas/BoundsOutcome'}
          - {$ref: '#/components/schemas/ValueOutcome'}
          title: Outcome
        covariance:
          anyOf:
          - enum: [model_based, sandwich, corrected_sandwich]
            type: string
          - {type: 'null'}
          default: null
          description: 'A sandwich divides each likelihood ratio by its design effect. The default is

            `corrected_sandwich` with `cluster`, `sampling_weights` or a subject with two events, and

            otherwise `model_based`, which takes the rows to be independent.'
          title: Covariance
        start_time:
          anyOf:
          - {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          - {type: 'null'}
          default: null
          description: Condition on survival to this time.
          title: Start Time
        times:
          default: []
          description: Times at which to give survival, its limits and the number at risk.
          items: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
          maxItems: 1000
          title: Times
          type: array
        support:
          anyOf:
          - enum: [free, observed]
            type: string
          - {type: 'null'}
          default: null
          description: 'Where mass may sit for `times`. By default, free for right-censored rows without
            delayed

            entry, and otherwise observed.'
          title: Support
        quantiles:
          default: [0.5]
          description: Fractions of subjects; each gives the time by which that fraction has had the event.
          items: {exclusiveMaximum: 1, exclusiveMinimum: 0, type: number}
          maxItems: 100
          title: Quantiles
          type: array
        mean_residual_life:
          default: []
          items: {$ref: '#/components/schemas/ResidualLifeRequest'}
          maxItems: 100
          title: Mean Residual Life
          type: array
        band:
          anyOf:
          - {$ref: '#/components/schemas/BandRequest'}
          - {type: 'null'}
          default: null
        calibration:
          default: f
          description: '`f` corrects for few clusters under `corrected_sandwich`, and treats an unrestricted
            mean

            residual life like a mean. `chi_square` is the textbook method.'
          enum: [f, chi_square]
          title: Calibration
          type: string
      required: [kind, outcome]
      title: SurvivalCurveAnalysis
      type: object
    SurvivalCurveResult:
      properties:
        kind: {type: string, const: survival_curve, title: Kind, default: survival_curve}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        curve: {$ref: '#/components/schemas/SurvivalCurve'}
        incidence_curve:
          anyOf:
          - {$ref: '#/components/schemas/IncidenceCurve'}
          - {type: 'null'}
        competing_incidence_curve:
          anyOf:
          - {$ref: '#/components/schemas/IncidenceCurve'}
          - {type: 'null'}
          description: Both are null without `competing_values`.
        times:
          items: {$ref: '#/components/schemas/SurvivalAt'}
          type: array
          title: Times
        quantiles:
          items: {$ref: '#/components/schemas/QuantileResult'}
          type: array
          title: Quantiles
        mean_residual_life:
          items: {$ref: '#/components/schemas/ResidualLife'}
          type: array
          title: Mean Residual Life
        band:
          anyOf:
          - {$ref: '#/components/schemas/Band'}
          - {type: 'null'}
        median_follow_up:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Median Follow Up
          description: "By the reverse Kaplan\u2013Meier curve; null if that does not fall to one half."
        follow_up:
          anyOf:
          - {$ref: '#/components/schemas/FollowUp'}
          - {type: 'null'}
        log_likelihood: {type: number, title: Log Likelihood, description: 'The maximum, with no constants
            added.'}
        conditional_on:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Conditional On
          description: Every result is conditional on survival to this time.
        floor:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Floor
          description: The detection limit, below which the curve is unknown.
        covariance:
          anyOf:
          - {$ref: '#/components/schemas/CovarianceMethod'}
          - {type: 'null'}
        calibration:
          anyOf:
          - {$ref: '#/components/schemas/CalibrationMethod'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, curve, incidence_curve, competing_incidence_curve,
        times, quantiles, mean_residual_life, band, median_follow_up, follow_up, log_likelihood, conditional_on,
        floor, covariance, calibration]
      title: SurvivalCurveResult
    SurvivalDesign:
      additionalProperties: false
      description: 'Gives the columns `time` and `event`, and each covariate. Its options add `entry`,
        `group`,

        `cluster`, and `lower` with `upper`.'
      properties:
        type: {const: survival, default: survival, title: Type, type: string}
        size: {maximum: 1000000, minimum: 2, title: Size, type: integer}
        event:
          description: The time to the event when every covariate is 0.
          discriminator:
            mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
              lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson', uniform: '#/components/schemas/Uniform',
              weibull: '#/components/schemas/Weibull'}
            propertyName: distribution
          oneOf:
          - {$ref: '#/components/schemas/Exponential'}
          - {$ref: '#/components/schemas/Weibull'}
          - {$ref: '#/components/schemas/Lognormal'}
          - {$ref: '#/components/schemas/Uniform'}
          - {$ref: '#/components/schemas/Poisson'}
          - {$ref: '#/components/schemas/Constant'}
          title: Event
        competing_event:
          anyOf:
          - discriminator:
              mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
                lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson',
                uniform: '#/components/schemas/Uniform', weibull: '#/components/schemas/Weibull'}
              propertyName: distribution
            oneOf:
            - {$ref: '#/components/schemas/Exponential'}
            - {$ref: '#/components/schemas/Weibull'}
            - {$ref: '#/components/schemas/Lognormal'}
            - {$ref: '#/components/schemas/Uniform'}
            - {$ref: '#/components/schemas/Poisson'}
            - {$ref: '#/components/schemas/Constant'}
          - {type: 'null'}
          default: null
          description: The time to a competing event when every covariate is 0. It is coded 2 in `event`.
          title: Competing Event
        censoring:
          anyOf:
          - discriminator:
              mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
                lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson',
                uniform: '#/components/schemas/Uniform', weibull: '#/components/schemas/Weibull'}
              propertyName: distribution
            oneOf:
            - {$ref: '#/components/schemas/Exponential'}
            - {$ref: '#/components/schemas/Weibull'}
            - {$ref: '#/components/schemas/Lognormal'}
            - {$ref: '#/components/schemas/Uniform'}
            - {$ref: '#/components/schemas/Poisson'}
            - {$ref: '#/components/schemas/Constant'}
          - {type: 'null'}
          default: null
          description: The length of follow-up, counted from entry.
          title: Censoring
        censored_proportion:
          anyOf:
          - {exclusiveMaximum: 1, exclusiveMinimum: 0, type: number}
          - {type: 'null'}
          default: null
          description: Follow-up is stretched or shrunk so that this proportion is censored, on average.
          title: Censored Proportion
        entry:
          anyOf:
          - discriminator:
              mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
                lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson',
                uniform: '#/components/schemas/Uniform', weibull: '#/components/schemas/Weibull'}
              propertyName: distribution
            oneOf:
            - {$ref: '#/components/schemas/Exponential'}
            - {$ref: '#/components/schemas/Weibull'}
            - {$ref: '#/components/schemas/Lognormal'}
            - {$ref: '#/components/schemas/Uniform'}
            - {$ref: '#/components/schemas/Poisson'}
            - {$ref: '#/components/schemas/Constant'}
          - {type: 'null'}
          default: null
          description: Whoever has the event before entry is never seen; `size` counts those who are.
          title: Entry
        ties:
          default: event
          description: What an event at the very end of follow-up counts as.
          enum: [event, censored]
          title: Ties
          type: string
        inspection_gap:
          anyOf:
          - discriminator:
              mapping: {constant: '#/components/schemas/Constant', exponential: '#/components/schemas/Exponential',
                lognormal: '#/components/schemas/Lognormal', poisson: '#/components/schemas/Poisson',
                uniform: '#/components/schemas/Uniform', weibull: '#/components/schemas/Weibull'}
              propertyName: distribution
            oneOf:
            - {$ref: '#/components/schemas/Exponential'}
            - {$ref: '#/components/schemas/Weibull'}
            - {$ref: '#/components/schemas/Lognormal'}
            - {$ref: '#/components/schemas/Uniform'}
            - {$ref: '#/components/schemas/Poisson'}
            - {$ref: '#/components/schemas/Constant'}
          - {type: 'null'}
          default: null
          description: The time between a row's inspections, which give `lower` and `upper`.
          title: Inspection Gap
        groups:
          default: []
          items: {$ref: '#/components/schemas/SimulatedGroup'}
          maxItems: 10
          title: Groups
          type: array
        covariates:
          default: []
          items: {$ref: '#/components/schemas/SurvivalCovariate'}
          maxItems: 20
          title: Covariates
          type: array
        clusters:
          anyOf:
          - {$ref: '#/components/schemas/SimulatedClusters'}
          - {type: 'null'}
          default: null
        model:
          anyOf:
          - enum: [cox, proportional_odds, gamma_frailty, inverse_gaussian_frailty, box_cox, probit, positive_stable_frailty]
            type: string
          - enum: [accelerated, fine_gray]
            type: string
          default: cox
          description: "How coefficients act: as in `transformation_model`, or by multiplying time by\
            \ exp(\u03B2'z)."
          title: Model
        model_parameter:
          anyOf:
          - {maximum: 100, minimum: 0, type: number}
          - {type: 'null'}
          default: null
          description: For `fine_gray`, the probability of the event of interest when every covariate
            is 0.
          title: Model Parameter
        altered:
          anyOf:
          - {$ref: '#/components/schemas/AlteredTimes'}
          - {type: 'null'}
          default: null
      required: [size, event]
      title: SurvivalDesign
      type: object
    SurvivalLimits:
      properties:
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
          description: Why some limits are null.
      type: object
      required: [lower, upper, reason]
      title: SurvivalLimits
      description: Pointwise limits from the likelihood ratio over the coefficients and the baseline.
    SurvivalPrediction:
      properties:
        row: {type: integer, title: Row, description: The 1-based index in `predict.rows`.}
        stratum:
          anyOf:
          - {type: string}
          - {type: 'null'}
          title: Stratum
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        survival:
          items:
            type: [number, 'null']
          type: array
          title: Survival
        lower:
          items:
            type: [number, 'null']
          type: array
          title: Lower
        upper:
          items:
            type: [number, 'null']
          type: array
          title: Upper
        reason:
          anyOf:
          - type: string
            enum: [not_reached, past_follow_up, no_events, infinite, unbounded, not_available]
          - {type: 'null'}
          title: Reason
          description: Why some values are null.
        likelihood_ratio:
          anyOf:
          - {$ref: '#/components/schemas/SurvivalLimits'}
          - {type: 'null'}
          description: For Cox's partial likelihood with a `model_based` covariance, unless `inference`
            is wald.
      type: object
      required: [row, stratum, time, survival, lower, upper, reason, likelihood_ratio]
      title: SurvivalPrediction
      description: Survival for one of the rows asked for, with pointwise Wald limits.
    TablePreview:
      properties:
        name: {type: string, title: Name}
        title: {type: string, title: Title}
        columns:
          additionalProperties:
            items: {}
            type: array
          type: object
          title: Columns
        rows: {type: integer, title: Rows, description: 'In the whole table, of which at most 50 are given.'}
      type: object
      required: [name, title, columns, rows]
      title: TablePreview
    TermTest:
      properties:
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
        df: {type: integer, title: Df}
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        denominator_df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Denominator Df
          description: Of the F distribution that gives the p-value; null for any other distribution.
        term: {type: string, title: Term}
      type: object
      required: [statistic, df, p_value, denominator_df, term]
      title: TermTest
      description: Wald's test that every coefficient of `term` is zero.
    TermTrendTest:
      properties:
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: Null with sampling weights, and if `df` is 0.
        df: {type: integer, title: Df, description: The number of coefficients whose trend the data can
            show.}
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        robust_statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Robust Statistic
          description: With the variance of the units' scores. Null unless `covariance` is a sandwich.
        robust_p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Robust P Value
        term: {type: string, title: Term}
      type: object
      required: [statistic, df, p_value, robust_statistic, robust_p_value, term]
      title: TermTrendTest
    Test:
      properties:
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
        df: {type: integer, title: Df}
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        denominator_df:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Denominator Df
          description: Of the F distribution that gives the p-value; null for any other distribution.
      type: object
      required: [statistic, df, p_value, denominator_df]
      title: Test
      description: A null that no distribution on the data attains has a null statistic and a p-value
        of 0.
    TimeOutcome:
      additionalProperties: false
      description: "A row is at risk while entry < t \u2264 time."
      properties:
        time:
          oneOf:
          - {type: string}
          - {$ref: '#/components/schemas/ElapsedTime'}
          title: Time
        event:
          oneOf:
          - {type: string}
          - {$ref: '#/components/schemas/EventCodes'}
          title: Event
        entry:
          anyOf:
          - oneOf:
            - {type: string}
            - {$ref: '#/components/schemas/ElapsedTime'}
          - {type: 'null'}
          default: null
          title: Entry
      required: [time, event]
      title: TimeOutcome
      type: object
    Traces:
      properties:
        subject:
          items: {type: string}
          type: array
          title: Subject
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        value:
          items:
            type: [number, 'null']
          type: array
          title: Value
      type: object
      required: [subject, time, value]
      title: Traces
      description: The measured values of a sample of the subjects, by subject and then by time.
    TransformationDiagnosticsRequest:
      additionalProperties: false
      description: Options for case-deletion influence diagnostics.
      properties:
        deletion:
          anyOf:
          - enum: [exact, one_step]
            type: string
          - {type: 'null'}
          default: exact
          description: '`one_step` is faster, but can greatly underestimate an outlier''s influence. Null,
            the default

            for a lower/upper outcome, is `one_step` with left- or interval-censored rows, and otherwise

            `exact`.'
          title: Deletion
        units:
          anyOf:
          - items:
              enum: [cases, subjects, clusters]
              type: string
            maxItems: 3
            minItems: 1
            type: array
          - {type: 'null'}
          default: null
          description: What to delete. By default the subjects and clusters that are named, or else the
            cases.
          title: Units
        likelihood_distances: {default: false, description: "Whether to compute likelihood distances,\
            \ which take O(n\xB2) time.", title: Likelihood Distances, type: boolean}
        sensitivity:
          anyOf:
          - {$ref: '#/components/schemas/SensitivityRequest'}
          - {type: 'null'}
          default: null
          description: Search for few units whose deletion changes a conclusion; the largest of `units`.
        masked_outliers: {default: false, description: 'Whether to delete the most outlying row repeatedly,
            to find those that it hides.', title: Masked Outliers, type: boolean}
      title: TransformationDiagnosticsRequest
      type: object
    TransformationModelAnalysis:
      additionalProperties: false
      description: "S(t | z) = exp(\u2212G({exp(\u03B2'z) L(t)}^s)), with L unknown. A positive \u03B2\
        \ raises the risk."
      properties:
        kind: {const: transformation_model, title: Kind, type: string}
        weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Whole-number counts, equal in every way to repeated rows.
          title: Weights
        id:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: A column of unique ids, which label the rows in diagnostics.
          title: Id
        where:
          anyOf:
          - additionalProperties:
              oneOf:
              - items:
                  anyOf:
                  - {type: boolean}
                  - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                  - {type: number}
                  - {type: string}
                type: array
              - anyOf:
                - {type: boolean}
                - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
                - {type: number}
                - {type: string}
              - {$ref: '#/components/schemas/ValueList'}
              - {$ref: '#/components/schemas/Range'}
            type: object
          - {type: 'null'}
          default: null
          description: 'The rows to keep: for each column, a value, a list of values or a range.'
          title: Where
        by:
          anyOf:
          - items: {type: string}
            type: array
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'Columns to split by: one result for each subgroup.'
          title: By
        case_sensitive:
          anyOf:
          - additionalProperties: {type: boolean}
            type: object
          - {type: 'null'}
          default: null
          description: 'For each listed column, whether levels that differ only by case stay apart. By
            default they

            are one level, except in genotypes.'
          title: Case Sensitive
        invalid_rows:
          default: refuse
          enum: [refuse, exclude]
          title: Invalid Rows
          type: string
        confidence: {default: 0.95, maximum: 0.999999, minimum: 0.5, title: Confidence, type: number}
        report:
          anyOf:
          - {$ref: '#/components/schemas/ReportOptions'}
          - {type: 'null'}
          default: null
          description: Wording for the report. It changes no number, JSON name or CSV column.
        subject:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: 'The patient id column, where a patient has several rows. Each covers (entry, time],
            and they

            must not overlap.'
          title: Subject
        cluster:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: The column of independent units, such as hospitals. By default the subject, else
            the row.
          title: Cluster
        sampling_weights:
          anyOf:
          - {type: string}
          - {type: 'null'}
          default: null
          description: Positive weights, such as inverse probabilities of selection. Only their ratios
            matter.
          title: Sampling Weights
        covariates: {minLength: 1, title: Covariates, type: string}
        'null':
          anyOf:
          - additionalProperties: {maximum: 1.0e+70, minimum: -1.0e+70, type: number}
            maxProperties: 500
            minProperties: 1
            type: object
          - {type: 'null'}
          default: null
          description: Coefficients by name, with the values to test together.
          title: 'Null'
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/TransformationDiagnosticsRequest'}
          - {type: 'null'}
          default: null
        goodness_of_fit:
          anyOf:
          - {$ref: '#/components/schemas/GoodnessOfFitRequest'}
          - {type: 'null'}
          default: null
        outcome:
          description: Left- or interval-censored rows need the model `cox` or `proportional_odds`.
          oneOf:
          - {$ref: '#/components/schemas/TimeOutcome'}
          - {$ref: '#/components/schemas/BoundsOutcome'}
          - {$ref: '#/components/schemas/ValueOutcome'}
          title: Outcome
        model:
          default: cox
          description: With `competing_values` it must be `cause_specific_cox` or `fine_gray`.
          enum: [cox, proportional_odds, gamma_frailty, inverse_gaussian_frailty, box_cox, probit, positive_stable_frailty,
            shared_gamma_frailty, cause_specific_cox, fine_gray]
          title: Model
          type: string
        model_parameter:
          anyOf:
          - {maximum: 100, minimum: 0, type: number}
          - {const: estimate, type: string}
          - {type: 'null'}
          default: null
          description: "The frailty's variance, the Box\u2013Cox power, or the positive stable index."
          title: Model Parameter
        scale_covariates:
          anyOf:
          - {minLength: 1, type: string}
          - {type: 'null'}
          default: null
          description: "The terms w of s = exp(\u03B3'w), which lets survival curves cross."
          title: Scale Covariates
        strata:
          anyOf:
          - oneOf:
            - {type: string}
            - items: {type: string}
              maxItems: 20
              minItems: 1
              type: array
          - {type: 'null'}
          default: null
          description: A column, or several. Each level, or combination of levels, has its own L.
          title: Strata
        ties:
          default: efron
          description: Efron's method, the default, serves only Cox's partial likelihood; all else is
            Breslow's.
          enum: [efron, breslow]
          title: Ties
          type: string
        estimator:
          default: maximum_likelihood
          enum: [maximum_likelihood, modified_profile]
          title: Estimator
          type: string
        smoothing_span:
          anyOf:
          - {maximum: 1000000000, minimum: 1, type: integer}
          - {type: 'null'}
          default: null
          description: 'For `modified_profile`: event times between knots. By default, the root of their
            number.'
          title: Smoothing Span
        inference:
          default: wald
          description: The source of each coefficient's interval, statistic and p-value.
          enum: [wald, likelihood_ratio, empirical_likelihood]
          title: Inference
          type: string
        covariance:
          anyOf:
          - enum: [model_based, sandwich, corrected_sandwich]
            type: string
          - {type: 'null'}
          default: null
          description: 'The source of the standard errors. The default is `corrected_sandwich` with `cluster`,

            `sampling_weights` or a subject with several events, and otherwise `model_based`, or for

            `fine_gray` `sandwich`.'
          title: Covariance
        calibration:
          default: f
          description: 'The distribution of the empirical likelihood ratio, and for `fine_gray` of Wald
            statistics

            too. `chi_square` is the textbook one.'
          enum: [f, chi_square]
          title: Calibration
          type: string
        predict:
          anyOf:
          - {$ref: '#/components/schemas/PredictionRequest'}
          - {type: 'null'}
          default: null
        baseline_constraints:
          anyOf:
          - items: {$ref: '#/components/schemas/BaselineConstraint'}
            maxItems: 1000
            minItems: 1
            type: array
          - {type: 'null'}
          default: null
          description: For Cox's partial likelihood, at most one for each stratum. They give `constrained_fit`.
          title: Baseline Constraints
        proportional_hazards_test:
          anyOf:
          - {$ref: '#/components/schemas/ProportionalHazardsRequest'}
          - {type: 'null'}
          default: {transform: km}
          description: 'For Cox''s partial likelihood. The default is null for other models, for a lower/upper

            outcome, and in simulations.'
        subgroup_effects:
          anyOf:
          - {$ref: '#/components/schemas/SubgroupEffectsRequest'}
          - {type: 'null'}
          default: null
        concordance: {default: false, description: Whether to give Harrell's concordance of the linear
            predictor., title: Concordance, type: boolean}
      required: [kind, covariates, outcome]
      title: TransformationModelAnalysis
      type: object
    TransformationModelResult:
      properties:
        kind: {type: string, const: transformation_model, title: Kind, default: transformation_model}
        sample: {$ref: '#/components/schemas/Sample'}
        warnings:
          items: {$ref: '#/components/schemas/AnalysisWarning'}
          type: array
          title: Warnings
          default: []
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        converged: {type: boolean, title: Converged, description: False where some estimate is infinite.}
        infinite_coefficients:
          items: {type: string}
          type: array
          title: Infinite Coefficients
        coefficients:
          items: {$ref: '#/components/schemas/RegressionCoefficient'}
          type: array
          title: Coefficients
        reference_levels:
          additionalProperties: {type: string}
          type: object
          title: Reference Levels
          description: The level of each categorical factor that its other levels are compared with.
          default: {}
        covariance:
          anyOf:
          - {$ref: '#/components/schemas/CovarianceMethod'}
          - {type: 'null'}
          description: The source of `std_error`. Null in results of release 0.1.0, which used the textbook
            one.
        'null':
          anyOf:
          - additionalProperties: {type: number}
            type: object
          - {type: 'null'}
          title: 'Null'
          description: The hypothesis of `tests`.
        tests:
          anyOf:
          - {$ref: '#/components/schemas/RegressionTests'}
          - {type: 'null'}
        term_tests:
          items: {$ref: '#/components/schemas/TermTest'}
          type: array
          title: Term Tests
          default: []
        spline_curves:
          items: {$ref: '#/components/schemas/SplineCurve'}
          type: array
          title: Spline Curves
          default: []
        goodness_of_fit:
          anyOf:
          - items: {$ref: '#/components/schemas/GoodnessOfFit'}
            type: array
          - {type: 'null'}
          title: Goodness Of Fit
        diagnostics:
          anyOf:
          - {$ref: '#/components/schemas/RegressionDiagnostics'}
          - {type: 'null'}
        calibration:
          anyOf:
          - {$ref: '#/components/schemas/CalibrationMethod'}
          - {type: 'null'}
          description: "Of the empirical likelihood ratio. Null in results of release 0.1.0, which used\
            \ \u03C7\xB2."
        interval_censored: {type: boolean, title: Interval Censored, description: Whether a row is left-
            or interval-censored., default: false}
        log_likelihood:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Log Likelihood
          description: 'Partial for Cox''s model; otherwise nonparametric, on the scale of Breslow''s.
            If

            `interval_censored`, the sum of the rows'' log probabilities.'
        model_parameter:
          anyOf:
          - {$ref: '#/components/schemas/ModelParameter'}
          - {type: 'null'}
        baseline:
          items: {$ref: '#/components/schemas/BaselineCurve'}
          type: array
          title: Baseline
        predictions:
          anyOf:
          - items: {$ref: '#/components/schemas/SurvivalPrediction'}
            type: array
          - {type: 'null'}
          title: Predictions
        constrained_fit:
          anyOf:
          - {$ref: '#/components/schemas/ConstrainedFit'}
          - {type: 'null'}
        incidence_predictions:
          anyOf:
          - items: {$ref: '#/components/schemas/IncidencePrediction'}
            type: array
          - {type: 'null'}
          title: Incidence Predictions
          description: With competing risks these replace `predictions`, and `baseline` is empty.
        competing_coefficients:
          anyOf:
          - items: {$ref: '#/components/schemas/RegressionCoefficient'}
            type: array
          - {type: 'null'}
          title: Competing Coefficients
          description: 'For `cause_specific_cox`: those of the competing event, or none if no row has
            one.'
        proportional_hazards_test:
          anyOf:
          - {$ref: '#/components/schemas/ProportionalHazardsResult'}
          - {type: 'null'}
        schoenfeld_residuals:
          anyOf:
          - {$ref: '#/components/schemas/SchoenfeldResiduals'}
          - {type: 'null'}
        subgroup_effects:
          anyOf:
          - items: {$ref: '#/components/schemas/SubgroupEffects'}
            type: array
          - {type: 'null'}
          title: Subgroup Effects
        concordance:
          anyOf:
          - {$ref: '#/components/schemas/Concordance'}
          - {type: 'null'}
        frailty_test:
          anyOf:
          - {$ref: '#/components/schemas/FrailtyTest'}
          - {type: 'null'}
      type: object
      required: [kind, sample, warnings, provenance, converged, infinite_coefficients, coefficients, reference_levels,
        covariance, 'null', tests, term_tests, spline_curves, goodness_of_fit, diagnostics, calibration,
        interval_censored, log_likelihood, model_parameter, baseline, predictions, constrained_fit, incidence_predictions,
        competing_coefficients, proportional_hazards_test, schoenfeld_residuals, subgroup_effects, concordance,
        frailty_test]
      title: TransformationModelResult
    TrendTest:
      properties:
        statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Statistic
          description: Null with sampling weights, and if `df` is 0.
        df: {type: integer, title: Df, description: The number of coefficients whose trend the data can
            show.}
        p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: P Value
        robust_statistic:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Robust Statistic
          description: With the variance of the units' scores. Null unless `covariance` is a sandwich.
        robust_p_value:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Robust P Value
      type: object
      required: [statistic, df, p_value, robust_statistic, robust_p_value]
      title: TrendTest
      description: The score test that coefficients have no trend over time.
    UnadjustedContrast:
      properties:
        estimate:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Estimate
        interval:
          anyOf:
          - {$ref: '#/components/schemas/Interval'}
          - {type: 'null'}
      type: object
      required: [estimate, interval]
      title: UnadjustedContrast
      description: The contrast on the same rows without `adjustment`.
    Uniform:
      additionalProperties: false
      properties:
        distribution: {const: uniform, title: Distribution, type: string}
        min: {default: 0.0, maximum: 1000000000000.0, minimum: -1000000000000.0, title: Min, type: number}
        max: {default: 1.0, maximum: 1000000000000.0, minimum: -1000000000000.0, title: Max, type: number}
      required: [distribution]
      title: Uniform
      type: object
    ValueList:
      additionalProperties: false
      description: The values to keep.
      properties:
        values:
          items:
            anyOf:
            - {type: boolean}
            - {exclusiveMaximum: 9223372036854775808, exclusiveMinimum: -9223372036854775808, type: integer}
            - {type: number}
            - {type: string}
          title: Values
          type: array
        allow_absent: {default: false, description: Permit a value that matches no row., title: Allow
            Absent, type: boolean}
      required: [values]
      title: ValueList
      type: object
    ValueOutcome:
      additionalProperties: false
      description: An uncensored value.
      properties:
        value: {title: Value, type: string}
      required: [value]
      title: ValueOutcome
      type: object
    VarianceComponentsResult:
      properties:
        residual:
          anyOf:
          - {type: number}
          - {type: 'null'}
          title: Residual
        random_effects:
          anyOf:
          - items:
              items:
                type: [number, 'null']
              type: array
            type: array
          - {type: 'null'}
          title: Random Effects
          description: The covariance matrix of the random effects, as a list of rows.
        process:
          anyOf:
          - {$ref: '#/components/schemas/ProcessVariance'}
          - {type: 'null'}
      type: object
      required: [residual, random_effects, process]
      title: VarianceComponentsResult
    VisitCovariate:
      additionalProperties: false
      properties:
        name: {pattern: '^[A-Za-z][A-Za-z0-9_]{0,39}$', title: Name, type: string}
        values:
          default: {distribution: normal, mean: 0.0, sd: 1.0}
          discriminator:
            mapping: {bernoulli: '#/components/schemas/Bernoulli', constant: '#/components/schemas/Constant',
              exponential: '#/components/schemas/Exponential', lognormal: '#/components/schemas/Lognormal',
              normal: '#/components/schemas/Normal', poisson: '#/components/schemas/Poisson', uniform: '#/components/schemas/Uniform',
              weibull: '#/components/schemas/Weibull'}
            propertyName: distribution
          oneOf:
          - {$ref: '#/components/schemas/Exponential'}
          - {$ref: '#/components/schemas/Weibull'}
          - {$ref: '#/components/schemas/Lognormal'}
          - {$ref: '#/components/schemas/Uniform'}
          - {$ref: '#/components/schemas/Poisson'}
          - {$ref: '#/components/schemas/Constant'}
          - {$ref: '#/components/schemas/Normal'}
          - {$ref: '#/components/schemas/Bernoulli'}
          title: Values
        coefficient: {default: 0.0, maximum: 1000000000000.0, minimum: -1000000000000.0, title: Coefficient,
          type: number}
        trend: {default: '0', description: An expression in t that is added to each value., minLength: 1,
          title: Trend, type: string}
        unit:
          default: visit
          description: Whether `values` is drawn for each visit, or once for each subject.
          enum: [visit, subject]
          title: Unit
          type: string
      required: [name]
      title: VisitCovariate
      type: object
    VisitDiagnostics:
      properties:
        row:
          items: {type: integer}
          type: array
          title: Row
        id:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Id
        subject:
          anyOf:
          - items: {type: string}
            type: array
          - {type: 'null'}
          title: Subject
        time:
          items:
            type: [number, 'null']
          type: array
          title: Time
        fitted:
          items:
            type: [number, 'null']
          type: array
          title: Fitted
          description: "The marginal fitted value: X\u03B2 plus the curve, without the random effects."
        residual:
          items:
            type: [number, 'null']
          type: array
          title: Residual
        standardized_residual:
          items:
            type: [number, 'null']
          type: array
          title: Standardized Residual
          description: The z statistic of the mean-shift outlier test.
        leverage:
          items:
            type: [number, 'null']
          type: array
          title: Leverage
        marginal_leverage:
          items:
            type: [number, 'null']
          type: array
          title: Marginal Leverage
        cook_distance:
          anyOf:
          - items:
              type: [number, 'null']
            type: array
          - {type: 'null'}
          title: Cook Distance
          description: Cook's distance for the covariate coefficients.
        curve_dfit:
          items:
            type: [number, 'null']
          type: array
          title: Curve Dfit
          description: The curve's change at this time on deleting the row, in standard errors.
        outlier_p_value:
          items:
            type: [number, 'null']
          type: array
          title: Outlier P Value
        outlier_adjusted_p_value:
          items:
            type: [number, 'null']
          type: array
          title: Outlier Adjusted P Value
          description: The outlier p-value, Bonferroni-adjusted over all rows.
      type: object
      required: [row, id, subject, time, fitted, residual, standardized_residual, leverage, marginal_leverage,
        cook_distance, curve_dfit, outlier_p_value, outlier_adjusted_p_value]
      title: VisitDiagnostics
      description: One entry for each row used, in upload order.
    WarningCode:
      type: string
      enum: [baseline_constraints_rejected, bootstrap_not_used, bootstrap_unbounded, detection_limit,
        efron_not_used, empty_region, extreme_weights, few_clusters, few_events, few_providers, few_subjects,
        gap_in_follow_up, heavy_censoring, heavy_ties, infinite_coefficients, intervals_missing, iteration_cycled,
        large_overdispersion, mean_restricted, newer_job_failed, no_standard_errors, null_at_boundary,
        parameter_at_boundary, plug_in_weight, prediction_limits_skipped, redistributed_under_covers,
        residual_imbalance, rows_fitted_exactly, runs_failed, saturated_jump, short_follow_up, small_risk_set,
        subgroups_failed, tied_quantile, truth_unknown, unequal_horizons, unequal_starts, variance_at_zero,
        withheld]
      title: WarningCode
      description: A stable warning code. Stored results contain these, so a member is never removed.
    Weibull:
      additionalProperties: false
      description: "S(t) = exp(\u2212(t / scale)^shape)."
      properties:
        distribution: {const: weibull, title: Distribution, type: string}
        shape: {maximum: 1000, minimum: 0.05, title: Shape, type: number}
        scale: {default: 1.0, maximum: 1000000000000.0, minimum: 1.0e-12, title: Scale, type: number}
      required: [distribution, shape]
      title: Weibull
      type: object
    WinProbability:
      additionalProperties: false
      description: The chance that a subject of the group outlasts one of the reference. A tie counts
        half.
      properties:
        type: {const: win_probability, title: Type, type: string}
      required: [type]
      title: WinProbability
      type: object
  securitySchemes:
    key: {type: http, scheme: bearer}
