// Generated from the server's /openapi.json by `npm run generate`. Do not edit.

export interface paths {
	"/v1/calibration": {
		/** Each producer's confidence against outcomes */
		get: {
			parameters: {
				query?: {
					upstream?: boolean;
					asOf?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Calibration"];
					};
				};
			};
		};
	};
	"/v1/cgp/frames": {
		/** Import a frames envelope, or a transcript */
		post: {
			parameters: {
				query: {
					provider: string;
				};
			};
			requestBody: {
				content: {
					"application/json": Record<string, never>;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Imported"];
					};
				};
			};
		};
	};
	"/v1/cgp/keys": {
		/** The providers' keys that are or were trusted */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["TrustedKeys"];
					};
				};
			};
		};
	};
	"/v1/cgp/proof": {
		/** A frame with its signature and proof */
		get: {
			parameters: {
				query: {
					id: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["FrameProof"];
					};
				};
			};
		};
	};
	"/v1/cgp/revoke": {
		/** End the trust in a provider's key */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** What its attestations call the key */
						keyId: string;
						/** Your own id for a Context Graph Protocol provider */
						provider: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["TrustedKey"];
					};
				};
			};
		};
	};
	"/v1/cgp/trust": {
		/** Trust a provider's key */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** What its attestations call the key */
						keyId: string;
						/** The name that it declares */
						name: string;
						/** The last */
						notAfter?: string;
						/** The first instant at which frames may arrive */
						notBefore?: string;
						/** Your own id for a Context Graph Protocol provider */
						provider: string;
						/** An Ed25519 public key, as 64 hex digits */
						publicKey: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["TrustedKey"];
					};
				};
			};
		};
	};
	"/v1/cgp/usage": {
		/** Token totals, and the frames behind them */
		get: {
			parameters: {
				query?: {
					provider?: string;
					since?: string;
					until?: string;
					totals?: boolean;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["TokenUsage"];
					};
				};
			};
		};
	};
	"/v1/cgp/use": {
		/** Record frames as selected, rendered or cited */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** The record that they were used for */
						answer?: string;
						/** The producer that used the frames */
						by: string;
						/** Those that the answer cites */
						cited?: string[];
						/** Those put before the model */
						rendered?: string[];
						/** The records of frames chosen for the prompt */
						selected?: string[];
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["RecordedUses"];
					};
				};
			};
		};
	};
	"/v1/checkpoint": {
		/** The signed checkpoint (C2SP tlog-checkpoint) */
		get: {
			parameters: {
				query?: {
					witnessed?: boolean;
				};
			};
			responses: {
				200: {
					content: {
						"text/plain; charset=utf-8": unknown;
					};
				};
			};
		};
	};
	"/v1/column/downstream": {
		/** The columns that a dataset's feed */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					field?: string;
					depth?: number;
					filters?: boolean;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["ColumnLineage"];
					};
				};
			};
		};
	};
	"/v1/column/upstream": {
		/** The columns that feed a dataset's */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					field?: string;
					depth?: number;
					filters?: boolean;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["ColumnLineage"];
					};
				};
			};
		};
	};
	"/v1/consistency": {
		/** Proof that one size extends another */
		get: {
			parameters: {
				query: {
					old: number;
					new: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Consistency"];
					};
				};
			};
		};
	};
	"/v1/dataset/downstream": {
		/** The datasets and jobs that a dataset feeds */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					depth?: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["NameLineage"];
					};
				};
			};
		};
	};
	"/v1/dataset/search": {
		/** The datasets and jobs whose names hold a text */
		get: {
			parameters: {
				query?: {
					text?: string;
					limit?: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Matches"];
					};
				};
			};
		};
	};
	"/v1/dataset/upstream": {
		/** The datasets and jobs that feed a dataset */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					depth?: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["NameLineage"];
					};
				};
			};
		};
	};
	"/v1/dataset/versions": {
		/** A dataset's versions, the latest first */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					limit?: number;
					next?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Versions"];
					};
				};
			};
		};
	};
	"/v1/diff": {
		/** How two why-chains differ */
		get: {
			parameters: {
				query: {
					a: string;
					b: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Diff"];
					};
				};
			};
		};
	};
	"/v1/erase": {
		/** Preview an erasure, or carry it out */
		post: {
			requestBody?: {
				content: {
					"application/json": {
						/** Who does this: a reviewer, or a named system */
						by?: string;
						/** A record's id, or an imported record's qualified name */
						id?: string;
						/** Why */
						reason?: string;
						/** Erase the rest even if a hold or the retention keeps some */
						skipBlocked?: boolean;
						/** Every record about this subject; give this or an id */
						subject?: string;
						/** Also erase what derives from the records */
						withDerived?: boolean;
						/** Also erase records that are about other subjects too */
						withShared?: boolean;
						/** Erase; without it, only preview */
						yes?: boolean;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["EraseReport"];
					};
				};
			};
		};
	};
	"/v1/export": {
		/** Export records; the export is itself recorded */
		get: {
			parameters: {
				query?: {
					why?: string;
					format?: "bundle" | "ndjson" | "csv" | "prov" | "dot" | "html" | "parquet" | "parquet-edges";
					kind?: string[];
					checkpoint?: string;
					by?: string;
					reason?: string;
					subject?: string;
					producer?: string;
					label?: string[];
					since?: string;
					until?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": unknown;
						"application/vnd.apache.parquet": unknown;
						"application/x-ndjson": unknown;
						"text/csv": unknown;
						"text/html": unknown;
						"text/vnd.graphviz": unknown;
					};
				};
			};
		};
	};
	"/v1/feed": {
		/** Follow new records as server-sent events */
		get: {
			parameters: {
				query?: {
					after?: number;
				};
			};
			responses: {
				200: {
					content: {
						"text/event-stream": unknown;
					};
				};
			};
		};
	};
	"/v1/gaps": {
		/** The gap audit, refusals included */
		get: {
			parameters: {
				query?: {
					for?: string;
					code?: ("refused" | "ungrounded" | "time-inversion" | "unattributed" | "dangling" | "cycle" | "unverified")[];
					status?: ("open" | "acknowledged" | "closed")[];
					producer?: string;
					since?: string;
					until?: string;
					next?: string;
					limit?: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Gaps"];
					};
				};
			};
		};
	};
	"/v1/gaps/ack": {
		/** Acknowledge a gap, as a reviewer that the token may write as */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Who does this: a reviewer, or a named system */
						by: string;
						/** Why */
						reason: string;
						/** The gap's seq */
						seq: number;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Gap"];
					};
				};
			};
		};
	};
	"/v1/guard": {
		/** Whether chains are free of open gaps; see `ok` */
		get: {
			parameters: {
				query?: {
					id?: string[];
					strict?: boolean;
					requireReview?: boolean;
					requireSigned?: boolean;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Guard"];
					};
				};
			};
		};
	};
	"/v1/hold": {
		/** Place a legal hold */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Who does this: a reviewer, or a named system */
						by: string;
						/** A record's id, or an imported record's qualified name */
						id?: string;
						/** Why */
						reason: string;
						/** Every record about this subject; give this or an id */
						subject?: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Hold"];
					};
				};
			};
		};
	};
	"/v1/holds": {
		/** The holds in force */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Holds"];
					};
				};
			};
		};
	};
	"/v1/impact": {
		/** All that derives from a record, or from the records that match */
		get: {
			parameters: {
				query?: {
					id?: string;
					depth?: number;
					fromKind?: string[];
					subject?: string;
					producer?: string;
					label?: string[];
					since?: string;
					until?: string;
					kind?: string[];
					asOf?: string;
					count?: boolean;
					limit?: number;
					next?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Chain"];
					};
				};
			};
		};
	};
	"/v1/import": {
		/** Import documents of another format; PROV-JSON needs an admin */
		post: {
			parameters: {
				query?: {
					format?: "openlineage" | "telemetry" | "prov" | "cgp";
					provider?: string;
				};
			};
			requestBody: {
				content: {
					"application/json": Record<string, never>;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Imported"];
					};
				};
			};
		};
	};
	"/v1/job/downstream": {
		/** The datasets and jobs that a job feeds */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					depth?: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["NameLineage"];
					};
				};
			};
		};
	};
	"/v1/job/run": {
		/** One run, and the runs that it launched */
		get: {
			parameters: {
				query: {
					id: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["RunDetails"];
					};
				};
			};
		};
	};
	"/v1/job/runs": {
		/** A job's runs, the latest first */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					limit?: number;
					next?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Runs"];
					};
				};
			};
		};
	};
	"/v1/job/upstream": {
		/** The datasets and jobs that feed a job */
		get: {
			parameters: {
				query: {
					namespace: string;
					name: string;
					depth?: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["NameLineage"];
					};
				};
			};
		};
	};
	"/v1/key": {
		/** The ledger's verifier keys */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["KeyList"];
					};
				};
			};
		};
	};
	"/v1/key/retire": {
		/** Stop signing with the earlier keys */
		post: {
			requestBody?: {
				content: {
					"application/json": Record<string, never>;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["KeyList"];
					};
				};
			};
		};
	};
	"/v1/key/rotate": {
		/** Take a new signing key */
		post: {
			requestBody?: {
				content: {
					"application/json": Record<string, never>;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["KeyList"];
					};
				};
			};
		};
	};
	"/v1/lineage": {
		/** Why: a record and all that it derives from */
		get: {
			parameters: {
				query: {
					id: string;
					depth?: number;
					hinges?: boolean;
					kind?: string[];
					asOf?: string;
					count?: boolean;
					limit?: number;
					next?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Chain"];
					};
				};
			};
		};
	};
	"/v1/log/checkpoint": {
		/** The signed checkpoint (C2SP tlog-checkpoint) */
		get: {
			parameters: {
				query?: {
					witnessed?: boolean;
				};
			};
			responses: {
				200: {
					content: {
						"text/plain; charset=utf-8": unknown;
					};
				};
			};
		};
	};
	"/v1/log/tile/{path}": {
		/** A tile or an entry bundle (C2SP tlog-tiles) */
		get: {
			parameters: {
				path: {
					path: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/octet-stream": unknown;
					};
				};
			};
		};
	};
	"/v1/path": {
		/** A shortest path between two records */
		get: {
			parameters: {
				query: {
					from: string;
					to: string;
					asOf?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Chain"];
					};
				};
			};
		};
	};
	"/v1/producer-key": {
		/** Producers' keys */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["ProducerKeys"];
					};
				};
			};
		};
	};
	"/v1/producer-key/add": {
		/** Register a producer's key; its records must then be signed */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Whose key it is */
						producer: string;
						/** An Ed25519 public key, as 64 hex digits */
						publicKey: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["RegisteredKey"];
					};
				};
			};
		};
	};
	"/v1/producer-key/revoke": {
		/** Take a producer's key out of service */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Its id, as listed */
						id: number;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["RegisteredKey"];
					};
				};
			};
		};
	};
	"/v1/proof": {
		/** A record's inclusion proof (C2SP tlog-proof) */
		get: {
			parameters: {
				query: {
					id: string;
				};
			};
			responses: {
				200: {
					content: {
						"text/plain; charset=utf-8": unknown;
					};
				};
			};
		};
	};
	"/v1/record": {
		/** One record */
		get: {
			parameters: {
				query: {
					id: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Record"];
					};
				};
			};
		};
	};
	"/v1/records": {
		/** The records that match, oldest first */
		get: {
			parameters: {
				query?: {
					subject?: string;
					producer?: string;
					label?: string[];
					since?: string;
					until?: string;
					kind?: string[];
					asOf?: string;
					count?: boolean;
					limit?: number;
					next?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Chain"];
					};
				};
			};
		};
		/** Append records, all or nothing; once it succeeds they survive a power cut */
		post: {
			/** One record, an array, or NDJSON */
			requestBody: {
				content: {
					"application/json": components["schemas"]["Signal"] | (components["schemas"]["Signal"] | components["schemas"]["SignatureLine"])[];
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Receipts"];
					};
				};
			};
		};
	};
	"/v1/release": {
		/** End the holds on a subject or a record */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Who does this: a reviewer, or a named system */
						by: string;
						/** A record's id, or an imported record's qualified name */
						id?: string;
						/** Why */
						reason: string;
						/** Every record about this subject; give this or an id */
						subject?: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Holds"];
					};
				};
			};
		};
	};
	"/v1/retention": {
		/** The minimum retention */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Retention"];
					};
				};
			};
		};
		/** Set the minimum retention */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Who does this: a reviewer, or a named system */
						by: string;
						/** How long a body must be kept after it is recorded; 0 for no minimum */
						days: number;
						/** Why */
						reason: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Retention"];
					};
				};
			};
		};
	};
	"/v1/roster": {
		/** The reviewers who may write */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Roster"];
					};
				};
			};
		};
	};
	"/v1/roster/add": {
		/** Put a reviewer on the roster */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** A producer of type reviewer */
						reviewer: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Roster"];
					};
				};
			};
		};
	};
	"/v1/roster/remove": {
		/** Take a reviewer off the roster */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** A producer of type reviewer */
						reviewer: string;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Roster"];
					};
				};
			};
		};
	};
	"/v1/stale": {
		/** What still rests on a superseded record */
		get: {
			parameters: {
				query?: {
					kind?: string[];
					asOf?: string;
					count?: boolean;
					limit?: number;
					next?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Chain"];
					};
				};
			};
		};
	};
	"/v1/telemetry/events": {
		/** The events about one owner's content */
		get: {
			parameters: {
				query?: {
					owner?: string;
					since?: string;
					until?: string;
					limit?: number;
					next?: number;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["OwnedEvents"];
					};
				};
			};
		};
	};
	"/v1/telemetry/owner": {
		/** Register a content owner */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Its domains, each with all beneath it */
						domains?: string[];
						/** Whether a resolved token may list it among other sources */
						listed?: boolean;
						/** The owner's name */
						name: string;
						/** How its content ids start */
						prefixes?: string[];
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Owner"];
					};
				};
			};
		};
	};
	"/v1/telemetry/registry": {
		/** Content owners, and agents that have opted in */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Registry"];
					};
				};
			};
		};
	};
	"/v1/telemetry/resolution": {
		/** Let an agent's tokens be resolved, or end that */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** An agent_id */
						agent: string;
						/** Whether its tokens may be resolved */
						on: boolean;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Registry"];
					};
				};
			};
		};
	};
	"/v1/telemetry/usage": {
		/** How each owner's content was used */
		get: {
			parameters: {
				query?: {
					owner?: string;
					since?: string;
					until?: string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Usage"];
					};
				};
			};
		};
	};
	"/v1/token": {
		/** Every token, without its secret */
		get: {
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Tokens"];
					};
				};
			};
		};
		/** Make a token; its secret is shown only here */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/**
						 * Restricted for an admin, and otherwise internal, by default
						 * @enum {string}
						 */
						clearance?: "public" | "internal" | "restricted";
						/** When it ends */
						expires?: string;
						/** A content owner, to whose telemetry a reader is then confined */
						owner?: string;
						/** The producers that it may write as; * stands for any text */
						producers?: string[];
						/**
						 * What the token may do
						 * @enum {string}
						 */
						role: "reader" | "writer" | "auditor" | "admin";
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["NewToken"];
					};
				};
			};
		};
	};
	"/v1/token/revoke": {
		/** End a token at once */
		post: {
			requestBody: {
				content: {
					"application/json": {
						/** Its id, as listed */
						id: number;
					};
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Token"];
					};
				};
			};
		};
	};
	"/v1/verify": {
		/** Verify the ledger; see `ok` */
		get: {
			parameters: {
				query?: {
					checkpoint?: string;
					witness?: string[];
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Verification"];
					};
				};
			};
		};
		/** Verify a bundle against this ledger's keys; see `ok` */
		post: {
			parameters: {
				query?: {
					checkpoint?: string;
					witness?: string[];
				};
			};
			requestBody: {
				content: {
					"application/octet-stream": string;
				};
			};
			responses: {
				200: {
					content: {
						"application/json": components["schemas"]["Verification"];
					};
				};
			};
		};
	};
}
export type webhooks = Record<string, never>;
export interface components {
	schemas: {
		/** What the ledger did, in an audit or link record of its own. */
		Action: "ledger.create" | "ledger.gap" | "ledger.acknowledge" | "ledger.link" | "ledger.token.create" | "ledger.token.revoke" | "ledger.roster.add" | "ledger.roster.remove" | "ledger.keys" | "ledger.producer-key.add" | "ledger.producer-key.revoke" | "ledger.signature" | "ledger.read" | "ledger.export" | "ledger.erase" | "ledger.hold" | "ledger.release" | "ledger.restrict" | "ledger.retention" | "ledger.owner" | "ledger.resolution.on" | "ledger.resolution.off" | "ledger.describe" | "ledger.cgp.trust" | "ledger.cgp.revoke" | "ledger.cgp.serve";
		/** A provider's key, and how many of a bundle's frames it was shown to have signed. */
		Attestor: {
			/** The frames whose signature held. */
			frames: number;
			/** The `seq` of the record that trusts it. */
			id: number;
			/** What the provider calls the key. */
			keyId: string;
			/** The name that the provider declares. */
			name: string;
			/** The last. */
			notAfter?: string | null;
			/** The first instant at which a frame may arrive. */
			notBefore?: string | null;
			/** The provider's local id. */
			provider: string;
			/** The Ed25519 public key, in hex. */
			publicKey: string;
			/** Where it stands. */
			status: components["schemas"]["KeyStatus"];
		};
		/** What became of a batch, as the OpenLineage API words it. */
		BatchReport: {
			/** The first of the events that were refused. */
			failed_events: components["schemas"]["FailedEvent"][];
			/** `success`, or `partial_success` if any event was refused. */
			status: string;
			/** The counts. */
			summary: components["schemas"]["BatchSummary"];
		};
		/** A producer's signature over the Merkle root of a batch's statements. */
		BatchSignature: {
			/** How many statements were signed. */
			count: number;
			/** The record that registered the key. */
			key: number;
			/** The index and hash of each statement that was a retry, and so has no record here. */
			retried?: [
				number,
				components["schemas"]["Hash"]
			][];
			/** Their root. */
			root: components["schemas"]["Hash"];
			/** The Ed25519 signature, in hex. */
			value: string;
		};
		/** The counts of a batch. */
		BatchSummary: {
			/** Those that were refused. */
			failed: number;
			/** All its events. */
			received: number;
			/** Those that are stored, now or from before. */
			successful: number;
		};
		/** The judgements whose confidence is at least `from` and below `to`; the last bin includes 1. */
		Bin: {
			/** The judgements in it. */
			count: number;
			/** The lower bound. */
			from: number;
			/** The share of them that proved right. */
			hitRate: number;
			/** Their mean confidence. */
			meanConfidence: number;
			/** The upper bound. */
			to: number;
		};
		/** Each producer's record, in order of name. */
		Calibration: {
			/** The outcomes that were used. */
			outcomes: number;
			/** The producers that they judge. */
			producers: components["schemas"]["Score"][];
		};
		/** The answer to a walk or a search. With `count`, it has neither records nor attachments. */
		Chain: {
			/** The number of records in this answer. */
			count: number;
			/** The erasures of their bodies. */
			erasures?: components["schemas"]["Erasure"][];
			/** The gaps of the records. */
			gaps?: components["schemas"]["Gap"][];
			/** What to send as `next` for the following page. */
			next?: string | null;
			/** Each once, by depth and then by seq. */
			records?: components["schemas"]["Record"][] | null;
			/** For each stale record's id, the id of the nearest superseded record beneath it. */
			restsOn?: {
				[key: string]: string;
			} | null;
			/** The id at the start; null if there is no single one. */
			root?: string | null;
			/** The records that supersede them, and those that supersede these in turn. */
			successors?: components["schemas"]["Record"][];
			/** Whether a depth or a limit left records out. */
			truncated: boolean;
		};
		/** A record of the first chain, and its counterpart in the second. */
		Change: {
			/** What differs; nothing, if they say the same and only their parents or ids differ. */
			fields: components["schemas"]["Field"][];
			/** Whether the chains first part here: these differ, and no counterparts beneath them do. */
			first: boolean;
			/** In the first chain. */
			from: components["schemas"]["Record"];
			/** In the second. */
			to: components["schemas"]["Record"];
			/** False if either body is erased or hidden, so that the values could not be compared. */
			valuesCompared: boolean;
		};
		/** The rule that a fault breaks. */
		Code: "invalid-json" | "unknown-member" | "repeated-member" | "missing-member" | "wrong-type" | "invalid-value" | "invalid-id" | "id-contains-subject" | "invalid-time" | "ambiguous-time" | "invalid-confidence" | "anonymous-producer" | "invalid-producer" | "unknown-kind" | "wrong-producer" | "parent-count" | "missing-detail" | "invalid-detail" | "reserved" | "missing-parent" | "audit-parent" | "cycle" | "conflict" | "already-superseded" | "reviewer-only" | "stale-level" | "foreign-org" | "not-on-roster" | "unsigned" | "bad-signature" | "forbidden" | "too-large" | "too-deep" | "held" | "retained" | "unknown-format" | "invalid-document" | "altered" | "incomplete" | "bad-checkpoint" | "inconsistent";
		/** A column. */
		Column: {
			/** Its name. */
			field: string;
			/** Any text. */
			name: string;
			/** Any text. */
			namespace: string;
		};
		/** One column feeds another. Each flag is set if any transformation of any event says so. */
		ColumnEdge: {
			/** The output's values come from the input's. */
			direct: boolean;
			/** The input. */
			from: components["schemas"]["Column"];
			/** The input bears on the output, as in a join, a filter or a grouping. */
			indirect: boolean;
			/** The input's values are obscured. */
			masking: boolean;
			/** The output. */
			to: components["schemas"]["Column"];
		};
		/** The columns upstream or downstream. Those asked about are left out. */
		ColumnLineage: {
			/** By depth, then by name. */
			columns: components["schemas"]["ReachedColumn"][];
			/** The edges that were followed. */
			edges: components["schemas"]["ColumnEdge"][];
			/** Whether more lies beyond the depth that was asked for. */
			truncated: boolean;
		};
		/** An RFC 6962 consistency proof. */
		Consistency: {
			proof: components["schemas"]["Hash"][];
		};
		/** The use of one piece of content. */
		ContentUsage: {
			/** Citations that credit the source: one for each output element. */
			cited: number;
			/** Its id, or else its URL. */
			content: string;
			/** Citations that contradict it. */
			contradicted: number;
			/** Those of them that the origin or its edge reported. */
			corroborated: number;
			/** Actions: one for each type of action and presentation. */
			engaged: number;
			/** Groundings: one for each version and session, or each turn where the scope is the turn. */
			grounded: number;
			/** Renderings. */
			presented: number;
			/** Finished fetches, however many observers reported each. A 304 or an agent's cache hit is none. */
			retrieved: number;
			/** Those of them that led to the content: `link_click` and `agent_navigate`. */
			traffic: number;
			/** The URLs that it was reported under. */
			urls: string[];
		};
		/** A record's control section. It is hashed as compact JSON; most records have none. */
		Control: {
			/** What the ledger did. */
			action?: components["schemas"]["Action"] | null;
			/** A gap's code. */
			code?: components["schemas"]["GapCode"] | null;
			/** The result of an `outcome` record. */
			correct?: boolean | null;
			/** How many refusals one entry stands for, if more than one. */
			count?: number | null;
			/** The minimum retention. */
			days?: number | null;
			/** Whether the record is a source document that an importer kept. */
			document?: boolean;
			/**
			 * Hex that stands for a secret: a token's SHA-256, or the keyed hash of a held subject or of
			 *     the id that a gap awaits.
			 */
			fingerprint?: string | null;
			/** How an imported frame was judged. */
			frame?: components["schemas"]["Judged"] | null;
			/** What a new token grants. */
			grant?: components["schemas"]["Grant"] | null;
			/** The parents that an importer worked out, where the source does not state them. */
			inferred?: number[];
			/** The verifier keys that sign checkpoints from here on, newest first. Their name is the origin. */
			keys?: string[];
			/** The level that a `visibility` record sets. */
			level?: components["schemas"]["Visibility"] | null;
			/** The ledger's organization. */
			org?: string | null;
			/** A content owner. */
			owner?: components["schemas"]["Owner"] | null;
			/** A link's late parent. */
			parent?: number | null;
			/** A source document's prefixes, each with the start of the ids that it abbreviates. */
			prefixes?: [
				string,
				string
			][];
			/** The producer of a refused batch, of a key, or on the roster. */
			producer?: string | null;
			/** A producer's Ed25519 key, in hex. */
			publicKey?: string | null;
			/** The records whose restricted bodies were read. */
			read?: number[];
			/** The rules that a refused batch broke. */
			rules?: components["schemas"]["Code"][];
			/** The record and the token cost of each frame of a result. */
			served?: [
				number,
				number
			][];
			/** A producer's signature over a batch. */
			signature?: components["schemas"]["BatchSignature"] | null;
			/** Which signature covers the record, if its producer signed it. */
			signed?: components["schemas"]["Signed"] | null;
			/** The document that an imported record came from. */
			source?: number | null;
			/** The records that the action, or a visibility level, applies to. */
			targets?: number[];
			/** The token that sent the record. */
			token?: number | null;
			/** The terms on which a provider's key is trusted. */
			trust?: components["schemas"]["TrustTerms"] | null;
		};
		/** How the why-chain of `b` differs from that of `a`. */
		Diff: {
			/** The first chain's root. */
			a: string;
			/** The records that only the second chain has, and that have no counterpart. */
			added: components["schemas"]["Record"][];
			/** The second chain's root. */
			b: string;
			/** The counterparts, from the roots downwards. */
			changed: components["schemas"]["Change"][];
			/** The records that only the first chain has, and that have no counterpart. */
			dropped: components["schemas"]["Record"][];
			/** How many records are in both. */
			shared: number;
		};
		/** What stays of a record whose body goes. */
		Erasable: {
			/** Its id. */
			id: string;
			/** Its kind. */
			kind: string;
			/** Its producer. */
			producer: string;
		};
		/** What an erasure takes and leaves, by id. Ids, producers, times, confidences and edges always stay. */
		EraseReport: {
			/** How many audit records lose their body because it names the subject. */
			auditRecords: number;
			/** The records that derive from them and stay, for want of `withDerived`. */
			derived: string[];
			/** How many bodies were erased, audit records aside; 0 in a preview. */
			erased: number;
			/** The records that a legal hold keeps. */
			held: string[];
			/** Whether this only shows what would happen. */
			preview: boolean;
			/** The records whose bodies go, the documents that they were imported from among them. */
			records: components["schemas"]["Erasable"][];
			/** The records that are younger than the minimum retention. */
			retained: string[];
			/** The position of the erasure's audit record. */
			seq?: number | null;
			/** The records about other subjects too that stay, for want of `withShared`. */
			shared: string[];
		};
		/** Who erased a body, when and why. */
		Erasure: {
			/** When. */
			at: string;
			/** Who erased it. */
			by: string;
			/** Why; null if that is itself erased or hidden. */
			reason?: string | null;
			/** The id of the record whose body was erased. */
			record: string;
			/** The position of the erasure's audit record. */
			seq: number;
		};
		EventReceipt: {
			/** Whether the event was there already. */
			duplicate: boolean;
		};
		/** The best evidence there is for a job's edges. */
		Evidence: "complete" | "unfinished" | "failed" | "declared";
		/** An event of a batch that was refused. */
		FailedEvent: {
			/** Its place in the batch, from 0. */
			index: number;
			/** Why. */
			reason: string;
			/** Always false: it would be refused again. */
			retriable: boolean;
		};
		/** One broken rule, and where. */
		Fault: {
			/** The rule. */
			code: components["schemas"]["Code"];
			/** The file that holds the input, if there is one. */
			file?: string | null;
			/** The record's index in its array or batch, counted from 0. */
			index?: number | null;
			/** The line on which the record starts, counted from 1. */
			line?: number | null;
			/** The cause, for a person. */
			message: string;
			/** A JSON pointer into the input. */
			pointer: string;
			/** The position in the ledger, for a failed verification. */
			seq?: number | null;
		};
		/** What differs between two counterparts. */
		Field: "value" | "confidence" | "producer" | "kind";
		/** The triple that identifies a frame inside a host. */
		FrameIdentity: {
			/** The frame's digest, if it has one. */
			contentDigest?: string | null;
			/** The provider's id for the frame. */
			frameId: string;
			/** The provider's local id. */
			providerId: string;
		};
		/** All that anyone needs to verify one frame with the protocol's own tools. */
		FrameProof: {
			/** The signature of the frame itself. */
			attestation?: unknown;
			/** Whether its digest is the SHA-256 of its text; null if it lacks either. */
			contentMatches?: boolean | null;
			/** The frame, as it was received. */
			frame: unknown;
			/** The id of its record. */
			id: string;
			/** Its path to that root. */
			inclusionProof?: unknown;
			/** The trusted key that its evidence names, as that stands now. */
			key?: components["schemas"]["TrustedKey"] | null;
			/** The name that the provider declares, which its commitments cover; null if none was known. */
			name?: string | null;
			/** The provider's local id. */
			provider: string;
			/** When it arrived. */
			receivedAt: string;
			/** The signature of its result's root. */
			resultAttestation?: unknown;
			/** What its evidence came to when it arrived. */
			verdict: components["schemas"]["FrameVerdict"];
		};
		/** What one frame cost, and what was made of it. */
		FrameUsage: {
			/** And cited. */
			cited: number;
			/** Its triple; null if it is erased or hidden. */
			frame?: components["schemas"]["FrameIdentity"] | null;
			/** The ids of its records, of which it has several if it arrived in several ways. */
			records: string[];
			/** And rendered. */
			rendered: number;
			/** For how many answers it was selected. */
			selected: number;
			/** How many times it was served. */
			served: number;
			/** What that cost in all, as the provider declared it. */
			tokenCost: number;
		};
		/** What a frame's evidence came to when it arrived. The names are the protocol's. */
		FrameVerdict: "Valid" | "ValidIdentityOnly" | "Unattested" | "UnusableEvidence" | "UnknownAlgorithm" | "NoTrustedKey" | "KeyNotInService" | "MalformedCommitment" | "CommitmentMismatch" | "MalformedKey" | "MalformedSignature" | "BadSignature";
		/** A gap, as the audit shows it. */
		Gap: {
			/** The reviewer who acknowledged the gap. */
			acknowledgedBy?: string | null;
			/** What is missing. */
			code: components["schemas"]["GapCode"];
			/** How many refusals this entry stands for, if they came too fast to have one each. */
			count?: number | null;
			/** What is missing, for a person; null if erased or hidden. */
			message?: string | null;
			/** Who produced the record, or tried to. */
			producer?: string | null;
			/** The id of the record that has the gap; null for a refusal. */
			record?: string | null;
			/** When the gap was recorded. */
			recordedAt: string;
			/** The rules that a refused batch broke. */
			rules?: components["schemas"]["Code"][];
			/** The position of the gap's own audit record. */
			seq: number;
			/** Where the gap stands. */
			status: components["schemas"]["GapStatus"];
			/** The token that sent the record, or the refused batch. */
			token?: number | null;
		};
		/** What is missing. */
		GapCode: "refused" | "ungrounded" | "time-inversion" | "unattributed" | "dangling" | "cycle" | "unverified";
		/** Where a gap stands. */
		GapStatus: "open" | "acknowledged" | "closed";
		/** The gaps that match a filter, oldest first unless it asks otherwise. */
		Gaps: {
			/** The gaps, up to the limit. */
			gaps: components["schemas"]["Gap"][];
			/** The next page, if the limit left gaps out. */
			next?: string | null;
			/** Counts of all that match, whatever the limit; from this page onwards. */
			summary: components["schemas"]["Summary"];
		};
		/** What a token grants. */
		Grant: {
			/** The highest level of body that it may read. */
			clearance: components["schemas"]["Visibility"];
			/** When it ends, in microseconds since 1970. */
			expires?: number | null;
			/** The content owner that it is bound to. It then sees that owner's telemetry and nothing else. */
			owner?: string | null;
			/** The producers that it may write as; `*` stands for any text. */
			producers?: string[];
			/** What it may do. */
			role: components["schemas"]["Role"];
		};
		/** What a guard found. */
		Guard: {
			/** The gaps, up to the limit. */
			gaps: components["schemas"]["Gap"][];
			/** The next page, if the limit left gaps out. */
			next?: string | null;
			/** Whether nothing was found. */
			ok: boolean;
			/** Counts of all that match, whatever the limit; from this page onwards. */
			summary: components["schemas"]["Summary"];
			/** The decisions that fail it for want of a reviewer. */
			unreviewed: string[];
			/** The decisions that fail it for a reviewer's unsigned record. */
			unsigned: string[];
		};
		Hash: string;
		/** A legal hold. */
		Hold: {
			/** When. */
			at: string;
			/** Who placed it. */
			by: string;
			/** Why. */
			reason?: string | null;
			/** The record that it keeps. */
			record?: string | null;
			/** For a hold just placed on a subject: how many records it keeps so far. */
			records?: number | null;
			/** The position of the record that placed it. */
			seq: number;
			/** The subject that it keeps, future records included. */
			subject?: string | null;
		};
		/** Legal holds. */
		Holds: {
			/** Oldest first. */
			holds: components["schemas"]["Hold"][];
		};
		/** What an import did. */
		Imported: {
			/** The new records: the documents themselves, what they describe, and late links. */
			appended: number;
			/** The documents and records that were there already. */
			duplicates: number;
			/** For the Context Graph Protocol: each frame, in the order in which they came. */
			frames: components["schemas"]["ImportedFrame"][];
			/** The gaps that it recorded. */
			gaps: components["schemas"]["Gap"][];
			/** What the input holds that was left out, or did not become lineage. */
			notes: string[];
		};
		/** What became of one frame. */
		ImportedFrame: {
			/** Whether its digest is the SHA-256 of its text; null if it lacks either. */
			contentMatches?: boolean | null;
			/** Whether the record was there already. */
			duplicate: boolean;
			/** Whether the frame had been erased, and so was not stored again. */
			erased?: boolean;
			/** The provider's id for it. */
			frameId: string;
			/** The id of its record, for others to derive from. */
			id: string;
			/** What its evidence came to. */
			verdict: components["schemas"]["FrameVerdict"];
		};
		/** How the ledger judged an imported frame. Only its importer can write this. */
		Judged: {
			/** Whether its digest is the SHA-256 of its text; null if it lacks either. */
			contentMatches?: boolean | null;
			/** The record that trusts the key which its evidence names. */
			key?: number | null;
			/** What its evidence came to. */
			verdict: components["schemas"]["FrameVerdict"];
		};
		/** A ledger's verifier keys. */
		KeyList: {
			/** All that ever did, oldest first. */
			all: string[];
			/** The keys that sign now, newest first. */
			inService: string[];
			/** The newest key. */
			key: string;
			/** The ledger's unique name. */
			origin: string;
		};
		/** Where a trusted key stands. */
		KeyStatus: "trusted" | "replaced" | "revoked";
		/** The datasets and jobs whose names hold a text. */
		Matches: {
			/** In order of name. */
			datasets: components["schemas"]["Name"][];
			/** In order of name. */
			jobs: components["schemas"]["Name"][];
			/** Whether the limit left any out. */
			truncated: boolean;
		};
		/** A job or a dataset. */
		Name: {
			/** Any text. */
			name: string;
			/** Any text. */
			namespace: string;
		};
		/** What lies upstream or downstream, by all runs together. The target is left out. */
		NameLineage: {
			/** By depth, then by name. */
			datasets: components["schemas"]["ReachedDataset"][];
			/** By depth, then by name. */
			jobs: components["schemas"]["ReachedJob"][];
			/** Whether more lies beyond the depth that was asked for. */
			truncated: boolean;
		};
		/** A token that has just been made. Its secret is never shown again. */
		NewToken: {
			/** The highest level of body that it may read. */
			clearance: components["schemas"]["Visibility"];
			/** When it was made. */
			createdAt: string;
			/** When it ends, if it does. */
			expiresAt?: string | null;
			/** The `seq` of the record that made it, by which records and `revoke` name it. */
			id: number;
			/** The content owner that it is bound to. */
			owner?: string | null;
			/** The producers that it may write as. */
			producers: string[];
			/** Whether it was revoked. */
			revoked: boolean;
			/** What it may do. */
			role: components["schemas"]["Role"];
			/** The secret, to send as `Authorization: Bearer`. */
			token: string;
		};
		/** An event about an owner's content. */
		OwnedEvent: {
			/** The agent that its document names, or else its session. */
			agent_id?: string | null;
			/** The SHA-256 of the token with which a destination reported it. */
			ctx_token_hash?: string | null;
			/** The event, as it is stored. */
			event: unknown;
			/** The id of its record. */
			record: string;
			/** Its session. */
			session_id?: string | null;
		};
		/** A page of an owner's events, in the order of the ledger. */
		OwnedEvents: {
			/** The events. */
			events: components["schemas"]["OwnedEvent"][];
			/** Where the next page starts, if there is one. */
			next?: number | null;
		};
		/** A content owner, and the claims to content that the operator has verified. */
		Owner: {
			/** Its domains, each with all beneath it. */
			domains: string[];
			/** Whether it agrees to be listed among the other sources when a `ctx_token` is resolved. */
			listed: boolean;
			/** What reports and tokens call it. */
			name: string;
			/** How its content ids start. */
			prefixes: string[];
		};
		/** The use of one owner's content. */
		OwnerUsage: {
			/** Citations that credit the source: one for each output element. */
			cited: number;
			/** In order of name. */
			content: components["schemas"]["ContentUsage"][];
			/** Citations that contradict it. */
			contradicted: number;
			/** Those of them that the origin or its edge reported. */
			corroborated: number;
			/** The events left out because their URL and their id belong to different owners. */
			disputed: number;
			/** Actions: one for each type of action and presentation. */
			engaged: number;
			/** Groundings: one for each version and session, or each turn where the scope is the turn. */
			grounded: number;
			/** Its name; if nobody has registered for the content, its host or the start of its ids. */
			owner: string;
			/** Renderings. */
			presented: number;
			/** Whether it is a registered owner. */
			registered: boolean;
			/** Finished fetches, however many observers reported each. A 304 or an agent's cache hit is none. */
			retrieved: number;
			/** Those of them that led to the content: `link_click` and `agent_navigate`. */
			traffic: number;
		};
		/** What went wrong (RFC 9457). */
		Problem: {
			/** The cause, for a person. */
			detail: string;
			/** The rules that the input broke, if it was refused. */
			faults: components["schemas"]["Fault"][];
			/** The HTTP status. */
			status: number;
			/** The name of the status. */
			title: string;
			/** Always `about:blank`; each fault has a code. */
			type: string;
		};
		/** A type and a name, such as agent:scorer. */
		Producer: string;
		/** Producers' keys. */
		ProducerKeys: {
			/** Oldest first. */
			keys: components["schemas"]["RegisteredKey"][];
		};
		/** Who produced a record, when, why and from what. */
		Provenance: {
			/** The ids of the parents, which are stored already or come in the same batch. */
			derivedFrom?: string[];
			/** What the kind requires, and anything else worth keeping. */
			details?: {
				[key: string]: unknown;
			};
			/** When. Only an importer may leave it null. */
			producedAt: components["schemas"]["Time"];
			/** Who. */
			producedBy: components["schemas"]["Producer"];
			/** Why. */
			rationale: string;
		};
		/** What one provider's frames cost. */
		ProviderUsage: {
			/** And cited. */
			cited: number;
			/** Each frame that was served or used, by its first record; empty if only totals are asked for. */
			frames: components["schemas"]["FrameUsage"][];
			/** How many frames those held. */
			framesServed: number;
			/** Its local id. */
			provider: string;
			/** And rendered. */
			rendered: number;
			/** How many results it served. */
			results: number;
			/** How many times one of its frames was selected. */
			selected: number;
			/** The sum over its frames. */
			tokenCost: number;
		};
		/** A column that a question reached. */
		ReachedColumn: {
			/** The fewest edges between it and the target. */
			depth: number;
			/** Its name. */
			field: string;
			/** Any text. */
			name: string;
			/** Any text. */
			namespace: string;
		};
		/** A dataset that a question reached. */
		ReachedDataset: {
			/** The fewest jobs between it and the target. */
			depth: number;
			/** Any text. */
			name: string;
			/** Any text. */
			namespace: string;
		};
		/** A job that a question reached. */
		ReachedJob: {
			/** 1 if it writes or reads the target itself, and so on. */
			depth: number;
			/** The best evidence for the edges by which it was reached. */
			evidence: components["schemas"]["Evidence"];
			/** What it reads, of the target and the datasets in this answer. */
			inputs: components["schemas"]["Name"][];
			/** Any text. */
			name: string;
			/** Any text. */
			namespace: string;
			/** What it writes, of the same. */
			outputs: components["schemas"]["Name"][];
		};
		/** Proof that a record is committed: it survives a power cut. */
		Receipt: {
			/** Whether the record was there already. */
			duplicate: boolean;
			/** The gaps recorded for it. */
			gaps: components["schemas"]["Gap"][];
			/** Its leaf hash, which commits to its whole stated ancestry. */
			hash: components["schemas"]["Hash"];
			/** The record's id, assigned if it came without one. */
			id: string;
			/** Its position. */
			seq: number;
		};
		/** The receipts of a committed batch, in the order of its records. */
		Receipts: {
			receipts: components["schemas"]["Receipt"][];
		};
		/**
		 * A record as it is read back. The body (value, subjects, labels, rationale and details) is left
		 *     out where it is erased or hidden.
		 */
		Record: {
			confidence?: number | null;
			/** What the ledger keeps beside the body: an action, a source document, the sending token. */
			control?: components["schemas"]["Control"] | null;
			/** In a walk, the shortest distance from its start. */
			depth?: number | null;
			/** True in place of a body that was erased. */
			erased?: boolean | null;
			/** The leaf hash. */
			hash: components["schemas"]["Hash"];
			/** True in place of a body above the reader's clearance. */
			hidden?: boolean | null;
			id: string;
			/** Parents, late or not, that an importer worked out where its source does not state them. */
			inferredParents?: string[] | null;
			kind: string;
			labels?: {
				[key: string]: string;
			} | null;
			/** Parents that an importer linked later. */
			lateParents?: string[] | null;
			provenance: components["schemas"]["StoredProvenance"];
			/** When the record was committed. */
			recordedAt: components["schemas"]["Time"];
			/** The position in the ledger. */
			seq: number;
			subjects?: string[] | null;
			/** The id of the record that supersedes this one. */
			supersededBy?: string | null;
			supersedes?: string | null;
			value?: unknown;
			/** The level that applies now. */
			visibility: components["schemas"]["Visibility"];
		};
		/** The records of some uses. */
		RecordedUses: {
			/** One for each frame, in the order of the ledger. */
			receipts: components["schemas"]["Receipt"][];
		};
		/** A producer's key, as the ledger knows it. */
		RegisteredKey: {
			/** The `seq` of the record that registered it. */
			id: number;
			/** Whose it is. */
			producer: string;
			/** The Ed25519 public key, in hex. */
			publicKey: string;
			/** Whether it signs no more. What it signed before stays good. */
			revoked: boolean;
		};
		/** What the operator has registered. */
		Registry: {
			/** The content owners, in order of name. */
			owners: components["schemas"]["Owner"][];
			/** The `agent_id`s whose tokens may be resolved. */
			resolvingAgents: string[];
		};
		/** What lay behind a click. It never holds a session's id or anything of a conversation's turns. */
		Resolution: {
			/** The clicked content's retrievals, groundings, citations and presentations in that session. */
			content: {
				[key: string]: unknown;
			}[];
			/** The agent's first report of the click. */
			engagement: {
				[key: string]: unknown;
			};
			/** By type, all the events of other sources behind that turn; null if its privacy is minimal. */
			other_counts?: {
				[key: string]: number;
			} | null;
			/** The other sources behind the presentation's turn, of owners who have opted in. */
			other_sources: {
				[key: string]: unknown;
			}[];
			/** What was clicked; null if the agent has not reported it. */
			presentation?: {
				[key: string]: unknown;
			} | null;
		};
		/** The minimum retention. */
		Retention: {
			/** How long a body must be kept after it is recorded; null if there is no minimum. */
			days?: number | null;
		};
		/** What a token may do. */
		Role: "reader" | "writer" | "auditor" | "admin";
		/** The roster. */
		Roster: {
			/** The reviewers who may write; null if there has never been a roster, so that any may. */
			reviewers?: string[] | null;
		};
		/** A run, with what it read and wrote, and the runs that it launched. */
		RunDetails: {
			/** The runs that it launched, latest first. */
			children: components["schemas"]["RunSummary"][];
			/** When it ended. */
			endedAt?: string | null;
			/** The id of its record. */
			id: string;
			/** In order of name. */
			inputs: components["schemas"]["Name"][];
			/** Its job; if its events name several, the first in order of name. */
			job: components["schemas"]["Name"];
			/** In order of name. */
			outputs: components["schemas"]["Name"][];
			/** The `runId` of the run that launched it. */
			parent?: string | null;
			/** Its `runId`, in lower case. */
			runId: string;
			/** Its earliest `START`. */
			startedAt?: string | null;
			/** Its latest end, or else `RUNNING`; `OTHER` if no event says that it began. */
			state: components["schemas"]["State"];
		};
		/** A run, by all its events together. */
		RunSummary: {
			/** When it ended. */
			endedAt?: string | null;
			/** The id of its record. */
			id: string;
			/** Its job; if its events name several, the first in order of name. */
			job: components["schemas"]["Name"];
			/** The `runId` of the run that launched it. */
			parent?: string | null;
			/** Its `runId`, in lower case. */
			runId: string;
			/** Its earliest `START`. */
			startedAt?: string | null;
			/** Its latest end, or else `RUNNING`; `OTHER` if no event says that it began. */
			state: components["schemas"]["State"];
		};
		/** A page of a job's runs. */
		Runs: {
			/** Where the next page starts, if there is one. */
			next?: string | null;
			/** The latest to begin first. */
			runs: components["schemas"]["RunSummary"][];
		};
		/** What a verification covers. */
		Scope: "ledger" | "why" | "selection";
		/** How well one producer's confidence matched what happened. */
		Score: {
			/** The mean squared error of the confidences: 0 is perfect, and always saying 0.5 gives 0.25. */
			brier: number;
			/** The judgements: each outcome counts once for each record that it judges. */
			count: number;
			/** The share that proved right. */
			hitRate: number;
			/** The mean of the stated confidences. */
			meanConfidence: number;
			/** The producer. */
			producer: string;
			/** The same by tenths of confidence, leaving out the empty ones. */
			reliability: components["schemas"]["Bin"][];
		};
		/** A value with its confidence and provenance: what is appended. */
		Signal: {
			/** From 0 to 1, or null for "not stated". */
			confidence: number | null;
			/**
			 * Any text without control characters, unique in the ledger; assigned if missing. It can
			 *     never be erased.
			 */
			id?: string | null;
			/** A listed kind, or a dotted name of your own; `signal` if missing. */
			kind?: string | null;
			/** Keys and values to find the record by. */
			labels?: {
				[key: string]: string;
			};
			/** The organization that the record is meant for; any other refuses it. */
			org?: string | null;
			/** Who produced it, when, why and from what. */
			provenance: components["schemas"]["Provenance"];
			/** 16 random bytes in hex. A producer that signs chooses it; otherwise the ledger does. */
			salt?: string | null;
			/** Whom the record is about; what `find` and `erase` go by. */
			subjects?: string[];
			/** The id of the record that this one corrects, which becomes a parent. */
			supersedes?: string | null;
			/** Any JSON. */
			value: unknown;
			/** Who may read the body; `internal` if missing. */
			visibility?: components["schemas"]["Visibility"] | null;
		};
		/** A producer's signature over the next `count` records. It stands where a record would. */
		SignatureLine: {
			signature: {
				/** How many records it covers. */
				count: number;
				/** The producer's Ed25519 key. */
				key: string;
				/** The Ed25519 signature. */
				value: string;
			};
		};
		/**
		 * A record's place in a batch that its producer signed. The signature is stored once, in the
		 *     audit record `by`.
		 */
		Signed: {
			/** The record that holds the signature. */
			by: number;
			/** Which of the signed statements this record is, counted from 0. */
			index: number;
		};
		/**
		 * What an event says of its run, and where a run stands. Of two ends at one instant, the
		 *     later in this list counts.
		 */
		State: "OTHER" | "START" | "RUNNING" | "COMPLETE" | "ABORT" | "FAIL";
		StoredProvenance: {
			derivedFrom: string[];
			details?: {
				[key: string]: unknown;
			} | null;
			/** Null where an imported document does not say. */
			producedAt?: components["schemas"]["Time"] | null;
			producedBy: components["schemas"]["Producer"];
			rationale?: string | null;
		};
		/** Counts of gaps. */
		Summary: {
			/** For each code that occurs. */
			byCode: {
				[key: string]: number;
			};
			/** For each status that occurs. */
			byStatus: {
				[key: string]: number;
			};
			/** In all. */
			total: number;
		};
		/** What was made of telemetry, in the words that the standard's SDKs expect. */
		TelemetryReply: {
			/** The new records: the documents themselves, what they describe, and late links. */
			appended: number;
			/** The documents and records that were there already. */
			duplicates: number;
			/** The events that were new. */
			events_created: number;
			/** For the Context Graph Protocol: each frame, in the order in which they came. */
			frames: components["schemas"]["ImportedFrame"][];
			/** The gaps that it recorded. */
			gaps: components["schemas"]["Gap"][];
			/** What the input holds that was left out, or did not become lineage. */
			notes: string[];
			/** The session that it is about, if any. */
			session_id?: string | null;
			/** Always `ok`. */
			status: string;
		};
		/** A date and time with an offset. Other ISO 8601 forms are accepted too, and read back as RFC 3339. */
		Time: string;
		/** A token as the ledger knows it, without its secret. */
		Token: {
			/** The highest level of body that it may read. */
			clearance: components["schemas"]["Visibility"];
			/** When it was made. */
			createdAt: string;
			/** When it ends, if it does. */
			expiresAt?: string | null;
			/** The `seq` of the record that made it, by which records and `revoke` name it. */
			id: number;
			/** The content owner that it is bound to. */
			owner?: string | null;
			/** The producers that it may write as. */
			producers: string[];
			/** Whether it was revoked. */
			revoked: boolean;
			/** What it may do. */
			role: components["schemas"]["Role"];
		};
		/** What providers' frames cost in a period. */
		TokenUsage: {
			/** By local id. */
			providers: components["schemas"]["ProviderUsage"][];
			/** The start of the period, if it has one. */
			since?: string | null;
			/** The sum over the providers. */
			tokenCost: number;
			/** Its end. */
			until?: string | null;
		};
		/** Tokens, without their secrets. */
		Tokens: {
			/** Oldest first. */
			tokens: components["schemas"]["Token"][];
		};
		/** The terms on which a provider's key is trusted. */
		TrustTerms: {
			/** What its attestations call the key. */
			keyId: string;
			/** The name that the provider declares, and signs under. */
			name: string;
			/** The last. */
			notAfter?: number | null;
			/** The first instant at which a frame may arrive, in microseconds since 1970. */
			notBefore?: number | null;
		};
		/** A provider's key, as the ledger knows it. */
		TrustedKey: {
			/** The `seq` of the record that trusts it. */
			id: number;
			/** What the provider calls the key. */
			keyId: string;
			/** The name that the provider declares. */
			name: string;
			/** The last. */
			notAfter?: string | null;
			/** The first instant at which a frame may arrive. */
			notBefore?: string | null;
			/** The provider's local id. */
			provider: string;
			/** The Ed25519 public key, in hex. */
			publicKey: string;
			/** Where it stands. */
			status: components["schemas"]["KeyStatus"];
		};
		/** Providers' keys. */
		TrustedKeys: {
			/** Oldest first. */
			keys: components["schemas"]["TrustedKey"][];
		};
		/** A usage report. */
		Usage: {
			/** The registered owners first, each lot in order of name. */
			owners: components["schemas"]["OwnerUsage"][];
		};
		/** What a verification found. */
		Verification: {
			/** All that is wrong, each with its position. */
			faults: components["schemas"]["Fault"][];
			/** What it cannot prove. */
			notProved: string[];
			/** What else an operator should know. */
			notices: string[];
			/** Whether nothing is wrong. */
			ok: boolean;
			/** What this proves, if nothing is wrong. */
			proved: string[];
			/** The providers' keys whose signatures of a bundle's frames were checked again. */
			providers: components["schemas"]["Attestor"][];
			/** The records that were checked, audit records included. */
			records: number;
			/** The id that a why-bundle explains. */
			root?: string | null;
			/** What was covered. */
			scope: components["schemas"]["Scope"];
			/** How many of them their producers signed. */
			signed: number;
			/** The records of a bundle that came without their bodies. */
			withheld: components["schemas"]["Withheld"][];
		};
		/** What one run made of a dataset. */
		Version: {
			/** Whether its run is the last to have completed, and did not drop the dataset. */
			current: boolean;
			/** What the dataset itself calls it, if the run says. */
			datasetVersion?: string | null;
			/** Whether the run dropped the dataset. */
			dropped: boolean;
			/** The id of its record, to ask `why` and `impact` about. */
			id: string;
			/** The run that wrote it. */
			run: components["schemas"]["RunSummary"];
		};
		/** A page of a dataset's versions. */
		Versions: {
			/** Where the next page starts, if there is one. */
			next?: string | null;
			/** The latest to be begun first. */
			versions: components["schemas"]["Version"][];
		};
		/** Who may read a body. A reader below the level gets the record without it. */
		Visibility: "public" | "internal" | "restricted";
		/** A record that a bundle holds without its body. */
		Withheld: {
			/** Whether the body was erased, rather than kept from this reader. */
			erased: boolean;
			/** Its id. */
			id: string;
			/** Its position. */
			seq: number;
		};
		/** @enum {string} */
		ListedKind: "signal" | "input" | "tool_call" | "evidence" | "normalized" | "memory" | "synthesis" | "answer" | "report" | "decision" | "assessment" | "note" | "override" | "visibility" | "access" | "investigation" | "hypothesis" | "probe" | "reconciliation" | "outcome" | "audit";
	};
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
