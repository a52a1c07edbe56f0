"""Every code that a finding or an error can have."""

_CODES = """
ambiguous-name array-in-immediate array-stride-too-small bad-address-space bad-attribute
bad-constant bad-data bad-document bad-forward-pointer bad-packoffset bad-path bad-qualifier
bad-type bad-usage binding-kind-mismatch binding-layout-mismatch bool-in-buffer cannot-reorder
compile-error conflicting-decorations declared-twice descending-offset device-sized
driver-chosen-layout driver-contradicts driver-hides error error-directive explicit-offsets
forbidden-layout implicit-padding improper-straddle include-cycle include-not-found
incomplete-layout layout-not-checked leftover-bytes limit-exceeded malformed-spirv matrices-flipped
matrix-stored-by-rows matrix-stride-too-small members-left-out misaligned-array-stride
misaligned-matrix-stride misaligned-offset misplaced-atomic misplaced-runtime-array
missing-array-stride missing-binding missing-block missing-capability missing-majorness
missing-offset mixed-packoffset mixed-workgroup-variables narrow-matrix nested-block no-context
no-layout not-a-struct not-compiled not-constant not-found not-portable not-preprocessed not-spirv
offset-in-padding out-of-range overlap override-length override-needed push-constant-overlap
push-constant-renamed push-constants-too-large row-major-matrix rules-needed runtime-array-not-last
scalar-extension scattered-bindings semantic-not-width several-push-constants short-dump
size-not-portable spec-expression-length specialized-vector syntax-error target-assumed too-wide
tool-failed truncated-spirv unaliased-workgroup-blocks undefined-reference unfilled-placeholder
uniform-array-stride uniform-member-alignment uniform-struct-padding uniform-too-large
unknown-constant unknown-spec-constant unknown-type unknown-value unlisted-bytes unreadable
unsized-uniform-array unstated-stride unsupported-block unsupported-type unwritable
wgpu-misplaces-member
"""

CODES = frozenset(_CODES.split())
