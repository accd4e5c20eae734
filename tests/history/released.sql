-- A history as the first release (commit cc3e246) wrote it, of made-up data.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE alerts (
	dag_id TEXT NOT NULL, 
	recipient TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	check_id TEXT NOT NULL, 
	title TEXT NOT NULL, 
	status TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	told_at DATETIME NOT NULL
);
INSERT INTO "alerts" VALUES('a_dag','slack','db.t','["expect_column_values_to_be_between",["c"],"positive"]','c: positive','fail','2026-12-31 07:29:35.735039','2026-12-31 07:29:35.862297');
CREATE TABLE check_results (
	revision INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	check_id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	figure DOUBLE, 
	low DOUBLE, 
	high DOUBLE, 
	document TEXT NOT NULL, 
	PRIMARY KEY (revision, position), 
	FOREIGN KEY(revision) REFERENCES results (revision)
);
INSERT INTO "check_results" VALUES(1,0,'["expect_column_values_to_be_between",["c"],"positive"]','pass',0.0,NULL,NULL,'{"id":"[\"expect_column_values_to_be_between\",[\"c\"],\"positive\"]","title":"c: positive","name":"positive","expectation":"expect_column_values_to_be_between","column":"c","status":"pass","unexpected_count":0,"checked_count":3,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["","c"," values must be greater than or equal to ","0","."],"severity":"critical","arguments":{"column":"c","min_value":0},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(1,1,'["expect_column_values_to_be_unique",["c"],null]','pass',0.0,NULL,NULL,'{"id":"[\"expect_column_values_to_be_unique\",[\"c\"],null]","title":"c: unique","name":null,"expectation":"expect_column_values_to_be_unique","column":"c","status":"pass","unexpected_count":0,"checked_count":3,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["","c"," values must be unique."],"severity":"critical","arguments":{"column":"c"},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(1,2,'["expect_table_row_count_to_be_steady",[],null]','pass',3.0,NULL,NULL,'{"id":"[\"expect_table_row_count_to_be_steady\",[],null]","title":"steady row count","name":null,"expectation":"expect_table_row_count_to_be_steady","column":null,"status":"pass","unexpected_count":null,"checked_count":null,"observed_value":3,"unit":"","bounds":null,"error":null,"error_detail":null,"note":"still learning, from 0 of 7 runs so far","caveat":null,"description":null,"statement":["The row count must be in line with its history."],"severity":"critical","arguments":{},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(1,3,'["unexpected_rows_expectation",[],"small"]','pass',0.0,NULL,NULL,'{"id":"[\"unexpected_rows_expectation\",[],\"small\"]","title":"small","name":"small","expectation":"unexpected_rows_expectation","column":null,"status":"pass","unexpected_count":0,"checked_count":null,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["Unexpected rows query: ","SELECT id, c FROM {batch} WHERE c < -1",""],"severity":"critical","arguments":{"unexpected_rows_query":"SELECT id, c FROM {batch} WHERE c < -1"},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(2,0,'["expect_column_values_to_be_between",["c"],"positive"]','fail',2.0,NULL,NULL,'{"id":"[\"expect_column_values_to_be_between\",[\"c\"],\"positive\"]","title":"c: positive","name":"positive","expectation":"expect_column_values_to_be_between","column":"c","status":"fail","unexpected_count":2,"checked_count":3,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["","c"," values must be greater than or equal to ","0","."],"severity":"critical","arguments":{"column":"c","min_value":0},"where":null,"samples":{"columns":["id","c"],"rows":[[1,-1],[2,-2]],"keys":1},"query":"SELECT * \nFROM \"t\" \nWHERE \"t\".\"id\" IN (1, 2)","failing_since":"2026-12-31T07:29:35.735039Z"}');
INSERT INTO "check_results" VALUES(2,1,'["expect_column_values_to_be_unique",["c"],null]','pass',0.0,NULL,NULL,'{"id":"[\"expect_column_values_to_be_unique\",[\"c\"],null]","title":"c: unique","name":null,"expectation":"expect_column_values_to_be_unique","column":"c","status":"pass","unexpected_count":0,"checked_count":3,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["","c"," values must be unique."],"severity":"critical","arguments":{"column":"c"},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(2,2,'["expect_table_row_count_to_be_steady",[],null]','pass',3.0,NULL,NULL,'{"id":"[\"expect_table_row_count_to_be_steady\",[],null]","title":"steady row count","name":null,"expectation":"expect_table_row_count_to_be_steady","column":null,"status":"pass","unexpected_count":null,"checked_count":null,"observed_value":3,"unit":"","bounds":null,"error":null,"error_detail":null,"note":"still learning, from 1 of 7 runs so far","caveat":null,"description":null,"statement":["The row count must be in line with its history."],"severity":"critical","arguments":{},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(2,3,'["unexpected_rows_expectation",[],"small"]','fail',1.0,NULL,NULL,'{"id":"[\"unexpected_rows_expectation\",[],\"small\"]","title":"small","name":"small","expectation":"unexpected_rows_expectation","column":null,"status":"fail","unexpected_count":1,"checked_count":null,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["Unexpected rows query: ","SELECT id, c FROM {batch} WHERE c < -1",""],"severity":"critical","arguments":{"unexpected_rows_query":"SELECT id, c FROM {batch} WHERE c < -1"},"where":null,"samples":{"columns":["id","c"],"rows":[[2,-2]],"keys":0},"query":"SELECT id, c FROM \"t\" WHERE c < -1","failing_since":"2026-12-31T07:29:35.735039Z"}');
INSERT INTO "check_results" VALUES(4,0,'["expect_column_values_to_be_between",["c"],"positive"]','fail',2.0,NULL,NULL,'{"id":"[\"expect_column_values_to_be_between\",[\"c\"],\"positive\"]","title":"c: positive","name":"positive","expectation":"expect_column_values_to_be_between","column":"c","status":"fail","unexpected_count":2,"checked_count":3,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["","c"," values must be greater than or equal to ","0","."],"severity":"critical","arguments":{"column":"c","min_value":0},"where":null,"samples":{"columns":["id","c"],"rows":[[1,-1],[2,-2]],"keys":1},"query":"SELECT * \nFROM \"t\" \nWHERE \"t\".\"id\" IN (1, 2)","failing_since":"2026-12-31T07:29:35.735039Z"}');
INSERT INTO "check_results" VALUES(4,1,'["expect_column_values_to_be_unique",["c"],null]','pass',0.0,NULL,NULL,'{"id":"[\"expect_column_values_to_be_unique\",[\"c\"],null]","title":"c: unique","name":null,"expectation":"expect_column_values_to_be_unique","column":"c","status":"pass","unexpected_count":0,"checked_count":3,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["","c"," values must be unique."],"severity":"critical","arguments":{"column":"c"},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(4,2,'["expect_table_row_count_to_be_steady",[],null]','pass',3.0,NULL,NULL,'{"id":"[\"expect_table_row_count_to_be_steady\",[],null]","title":"steady row count","name":null,"expectation":"expect_table_row_count_to_be_steady","column":null,"status":"pass","unexpected_count":null,"checked_count":null,"observed_value":3,"unit":"","bounds":null,"error":null,"error_detail":null,"note":"still learning, from 2 of 7 runs so far","caveat":null,"description":null,"statement":["The row count must be in line with its history."],"severity":"critical","arguments":{},"where":null,"samples":null,"query":null,"failing_since":null}');
INSERT INTO "check_results" VALUES(4,3,'["unexpected_rows_expectation",[],"small"]','fail',1.0,NULL,NULL,'{"id":"[\"unexpected_rows_expectation\",[],\"small\"]","title":"small","name":"small","expectation":"unexpected_rows_expectation","column":null,"status":"fail","unexpected_count":1,"checked_count":null,"observed_value":null,"unit":"","bounds":null,"error":null,"error_detail":null,"note":null,"caveat":null,"description":null,"statement":["Unexpected rows query: ","SELECT id, c FROM {batch} WHERE c < -1",""],"severity":"critical","arguments":{"unexpected_rows_query":"SELECT id, c FROM {batch} WHERE c < -1"},"where":null,"samples":{"columns":["id","c"],"rows":[[2,-2]],"keys":0},"query":"SELECT id, c FROM \"t\" WHERE c < -1","failing_since":"2026-12-31T07:29:35.735039Z"}');
CREATE TABLE results (
	revision INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	suite TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	dag_id TEXT NOT NULL, 
	run_date DATE NOT NULL, 
	checked_at DATETIME NOT NULL, 
	status TEXT NOT NULL, 
	of_refused_load BOOLEAN NOT NULL, 
	tally TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (revision)
);
INSERT INTO "results" VALUES(1,'db','t',0,'run-0','a_dag','2026-02-01','2026-12-31 07:29:35.678350','pass',0,'4 passed','{"source":"db","table":"t","suite":"t","status":"pass","row_count":3,"error":null,"error_detail":null,"retryable":false,"of_refused_load":false,"checks":[],"columns":{"id":"int","c":"int"},"schema_changes":[],"run":{"id":"run-0","date":"2026-02-01","dag_id":"a_dag"},"checked_at":"2026-12-31T07:29:35.678350Z","seconds":0.014,"owner":"shop-team","description":null}');
INSERT INTO "results" VALUES(2,'db','t',1,'run-1','a_dag','2026-02-02','2026-12-31 07:29:35.735039','fail',0,'2 passed, 2 failed','{"source":"db","table":"t","suite":"t","status":"fail","row_count":3,"error":null,"error_detail":null,"retryable":false,"of_refused_load":false,"checks":[],"columns":{"id":"int","c":"int"},"schema_changes":[],"run":{"id":"run-1","date":"2026-02-02","dag_id":"a_dag"},"checked_at":"2026-12-31T07:29:35.735039Z","seconds":0.027,"owner":"shop-team","description":null}');
INSERT INTO "results" VALUES(3,'db','t',2,'run-2','a_dag','2026-02-03','2026-12-31 07:29:35.798265','error',0,'','{"source":"db","table":"t","suite":"t","status":"error","row_count":null,"error":"there is no table ''t''; choose from u","error_detail":null,"retryable":false,"of_refused_load":false,"checks":[],"columns":{},"schema_changes":[],"run":{"id":"run-2","date":"2026-02-03","dag_id":"a_dag"},"checked_at":"2026-12-31T07:29:35.798265Z","seconds":0.002,"owner":"shop-team","description":null}');
INSERT INTO "results" VALUES(4,'db','t',3,'run-3','a_dag','2026-02-04','2026-12-31 07:29:35.862297','fail',0,'2 passed, 2 failed','{"source":"db","table":"t","suite":"t","status":"fail","row_count":3,"error":null,"error_detail":null,"retryable":false,"of_refused_load":false,"checks":[],"columns":{"id":"int","c":"int"},"schema_changes":[],"run":{"id":"run-3","date":"2026-02-04","dag_id":"a_dag"},"checked_at":"2026-12-31T07:29:35.862297Z","seconds":0.07,"owner":"shop-team","description":null}');
CREATE TABLE state (
	id TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "state" VALUES('8d48183c9f8d',4);
CREATE TABLE suites (
	source TEXT NOT NULL, 
	suite TEXT NOT NULL, 
	results_so_far INTEGER NOT NULL, 
	PRIMARY KEY (source, suite)
);
INSERT INTO "suites" VALUES('db','t',4);
CREATE UNIQUE INDEX results_by_run ON results (run_id, dag_id, source, suite);
CREATE UNIQUE INDEX results_by_number ON results (source, suite, number);
CREATE INDEX results_by_suite ON results (source, suite, checked_at);
CREATE INDEX results_by_time ON results (checked_at);
CREATE INDEX ix_alerts_dag_id ON alerts (dag_id);
COMMIT;
