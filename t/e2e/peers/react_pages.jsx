// Two small pages on the unmodified useChat and assistant-ui. The URL's fragment chooses one.

import { HttpAgent } from '@ag-ui/client';
import { useChat } from '@ai-sdk/react';
import {
  AssistantRuntimeProvider,
  ComposerPrimitive,
  MessagePrimitive,
  ThreadPrimitive,
  useAssistantTool,
} from '@assistant-ui/react';
import { useAgUiRuntime } from '@assistant-ui/react-ag-ui';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { createRoot } from 'react-dom/client';

const headers = { Authorization: `Bearer ${sessionStorage.getItem('atp.key')}` };
const transport = new DefaultChatTransport({ api: '/api/v1/ai-sdk/assistant', headers });
const agent = new HttpAgent({ url: '/api/v1/ag-ui/assistant', headers });

const Text = ({ text }) => text && <p>{text}</p>;

const Approve = ({ onClick }) => (
  <button type="button" onClick={onClick}>
    Approve
  </button>
);

function UseChat() {
  const chat = useChat({
    id: 'one',
    transport,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });

  const show = (part) => {
    if (part.state === 'approval-requested') {
      const approve = () => chat.addToolApprovalResponse({ id: part.approval.id, approved: true });
      return <Approve onClick={approve} />;
    }
    return part.output ? <output>{part.output}</output> : <Text text={part.text} />;
  };

  return (
    <form action={(form) => void chat.sendMessage({ text: form.get('text') })}>
      {chat.messages.flatMap((message) => message.parts.map(show))}
      <input name="text" aria-label="Message" />
    </form>
  );
}

function Tool({ result, approval, respondToApproval }) {
  if (result !== undefined) {
    return <output>{JSON.stringify(result)}</output>;
  }
  return approval && <Approve onClick={() => respondToApproval({ approved: true })} />;
}

const Message = () => <MessagePrimitive.Parts components={{ Text, tools: { Fallback: Tool } }} />;

const locate = {
  toolName: 'where',
  parameters: { type: 'object', properties: {} },
  execute: async () => 'Lisbon',
};

function Locate() {
  useAssistantTool(locate);
}

function AssistantUi() {
  const runtime = useAgUiRuntime({ agent });

  const again = () => {
    const { messages } = runtime.thread.getState();
    runtime.thread.getMessageById(messages.at(-1).id).reload();
  };

  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <Locate />
      <ThreadPrimitive.Messages components={{ Message }} />
      <ComposerPrimitive.Root>
        <ComposerPrimitive.Input aria-label="Message" />
      </ComposerPrimitive.Root>
      <ThreadPrimitive.If running={false}>
        <button type="button" onClick={again}>
          Again
        </button>
      </ThreadPrimitive.If>
    </AssistantRuntimeProvider>
  );
}

createRoot(document.querySelector('main')).render(
  location.hash === '#useChat' ? <UseChat /> : <AssistantUi />,
);
