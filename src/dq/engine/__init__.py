"""Suite in, results out. GX is imported only by the modules that need it."""

import logging

# Under Airflow's logging, importing GX would write some 200 lines.
logging.getLogger("great_expectations").setLevel(logging.ERROR)
