export { type DebateOptions, debate } from './debate.js';
export { type PipelineOptions, pipeline } from './pipeline.js';
export { type ReviewedOptions, reviewed } from './reviewed.js';
export { type Handoff, type SupervisorOptions, supervisor } from './supervisor.js';
