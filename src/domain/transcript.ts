/** Harbor's Agent Trajectory Interchange Format, as far as Benchgate writes it. */
export interface Transcript {
  schema_version: string;
  session_id: string;
  agent: { name: string; version: string; model_name?: string };
  steps: TranscriptStep[];
  final_metrics?: {
    total_prompt_tokens: number;
    total_completion_tokens: number;
    total_cached_tokens: number;
    total_cost_usd?: number;
    total_steps: number;
    extra: TokenDetails;
  };
}

export interface TranscriptStep {
  step_id: number;
  source: "system" | "user" | "agent";
  message: string;
  model_name?: string;
  reasoning_content?: string;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: Record<string, unknown> }[];
  observation?: { results: { source_call_id?: string; content: string }[] };
  metrics?: {
    prompt_tokens: number;
    completion_tokens: number;
    cached_tokens?: number;
    cost_usd?: number;
    extra?: TokenDetails;
  };
  /** Present on a step that was answered from a recording. */
  extra?: { replayed: true };
}

/** Parts of the prompt's and the completion's tokens for which the format has no field. */
interface TokenDetails {
  cache_write_tokens: number;
  reasoning_tokens: number;
}
