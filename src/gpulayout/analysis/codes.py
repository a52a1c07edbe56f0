"""Every code that a finding or an error can have."""

_CODES = """
accesses-left-out ambiguous-name array-in-immediate array-stride array-stride-too-small bad-access
bad-address-space bad-attribute bad-config bad-constant bad-data bad-document bad-forward-pointer
bad-packoffset bad-path bad-qualifier bad-type bad-usage binding-kind-mismatch
binding-layout-mismatch bitfield-mismatch bitfields-as-integer bool-in-buffer calls-not-followed
cannot-reorder compile-error conflicting-decorations cycle declared-twice descending-offset
device-sized driver-chosen-layout driver-contradicts driver-disagrees driver-hides driver-rejects
error error-directive explicit-offsets extra-member forbidden-layout half-as-integer
implicit-padding improper-straddle include-cycle include-not-found incomplete-layout inexpressible
integer-in-halves lanes-reordered layout-not-checked leftover-bytes length-mismatch limit-exceeded
malformed-spirv malformed-wasm matrices-flipped matrix-stored-by-rows matrix-stride
matrix-stride-too-small matrix-transposed members-left-out misaligned-array-stride
misaligned-matrix-stride misaligned-offset misplaced-atomic misplaced-runtime-array
missing-array-stride missing-binding missing-block missing-capability missing-majorness
missing-matrix-stride missing-member missing-offset missing-repr-c mixed-packoffset
mixed-workgroup-variables narrow-matrix needs-buffer-size nested-block no-config no-context
no-debug-info no-layout not-a-struct not-compiled not-constant not-found not-portable
not-preprocessed not-spirv not-wasm nothing-to-check offset-in-padding offset-mismatch out-of-range
overlap override-length override-needed partly-seen push-constant-overlap push-constant-renamed
push-constants-too-large regrouped-members renamed-member row-major-matrix rules-needed
runtime-array-left-out runtime-array-not-last scalar-extension scattered-bindings semantic-not-width
several-push-constants short-dump sign-mismatch size-differs size-mismatch size-not-portable
spare-lanes spec-expression-length specialized-vector stale-output stride-mismatch swapped-members
syntax-error target-assumed too-wide tool-failed truncated-spirv truncated-wasm type-mismatch
unaliased-workgroup-blocks undefined-reference unfilled-placeholder uniform-array-stride
uniform-member-alignment uniform-struct-padding uniform-too-large union unknown-constant
unknown-spec-constant unknown-type unknown-value unlisted-bytes unpaired-block unreadable
unsized-uniform-array unstated-stride unsupported-binary unsupported-block unsupported-type
unwritable wgpu-misplaces-member
"""

CODES = frozenset(_CODES.split())
