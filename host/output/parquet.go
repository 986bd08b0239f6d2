package output

import _ "wasmr/host/format/parquet" // registers its writer
