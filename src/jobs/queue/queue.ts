/** Carries job ids to workers. It may lose or repeat them: the store is the record, and the dispatcher settles who runs what. */
export interface Queue {
  /** Does nothing while the same attempt at the job is still in the queue. Rejects when the queue cannot be reached. */
  add(lane: string, job: string, attempt: number): Promise<void>;
  /** Hands the lane's jobs to `handle`, oldest first and `concurrency` at a time. */
  consume(lane: string, concurrency: number, handle: (job: string) => Promise<void>): Consumer;
  close(): Promise<void>;
}

export interface Consumer {
  /** Takes no more jobs. Those in hand go on. */
  stop(): Promise<void>;
}
