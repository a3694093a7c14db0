# The values of `error_code` in every response of this package.

int32 OK=0                   # The request was answered. "Infeasible" is an answer too.
int32 NOT_READY=1            # No robot description yet, or no recent joint state where one is needed.
int32 INVALID_REQUEST=2      # Unknown joint or frame, wrong length, a number that is not finite.
int32 INVALID_TRAJECTORY=3   # The trajectory is malformed.
int32 INVALID_MODEL=4        # The model cannot answer this, such as forward dynamics of a massless link.
int32 INVALID_PARAMETER=5    # A parameter that the request needs is missing or wrong.
int32 NO_SOLUTION=6          # Well formed, but nothing meets it: no timing helps, a pose is out of reach.
int32 TOO_LARGE=7            # Past a documented size limit.
int32 INTERNAL_ERROR=8       # A bug in this package; the node's log has the traceback.
