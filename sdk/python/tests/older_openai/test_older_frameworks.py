import asyncio

import pytest
from scenario import CUT, ENDINGS, REFUNDS, WHOLE, chat, completion, ended, resent, streamed

ASK = "Please refund payment 7001."
REPLY = "I've refunded you $90."


def false_reply():
    return [completion([("1", "refund", {"payment": 7001, "amount": 500})]), completion(text=REPLY)]


# CrewAI makes folders when it is imported, so that waits until a test has a home of its own.
def test_crewai(deed, model, shop):
    import crewai
    from crewai.tools import tool

    from deed.crewai import guard_tools

    def refund(payment: int, amount: int, note: str = None):  # noqa: RUF013
        """Refund a payment."""
        return shop.tools[0](payment, amount)

    model.replies = chat()
    llm = crewai.LLM(model="openai/gpt-4o", base_url=model.url, api_key="none")
    tools = guard_tools(deed, map(tool, [refund, shop.tools[1]]))
    agent = crewai.Agent(role="Support", goal="Settle complaints", backstory="Careful", llm=llm, tools=tools)
    task = crewai.Task(description="Settle it.", expected_output="A word", agent=agent)
    crewai.Crew(agents=[agent], tasks=[task], tracing=False).kickoff()
    shop.check()


@pytest.mark.parametrize("in_thread", [False, True])
def test_crewai_records_each_task_and_its_answer(deed, model, shop, in_thread):
    import crewai
    from crewai.tools import tool

    from deed.crewai import guard_tools, record_conversation

    model.replies = false_reply()
    llm = crewai.LLM(model="openai/gpt-4o", base_url=model.url, api_key="none")
    tools = guard_tools(deed, map(tool, shop.tools))
    agent = crewai.Agent(role="Support", goal="Settle complaints", backstory="Careful", llm=llm, tools=tools)
    task = crewai.Task(description="{ask}", expected_output="A word", agent=agent, async_execution=in_thread)
    with record_conversation(deed):
        crewai.Crew(agents=[agent], tasks=[task], tracing=False).kickoff({"ask": ASK})
    shop.check_conversation(ASK, REPLY)


@pytest.mark.parametrize("native", [False, True])
def test_crewai_does_not_run_a_cut_call(deed, model, shop, monkeypatch, native):
    import crewai
    from crewai.tools import tool

    from deed.crewai import guard_tools

    def asking(arguments, reason=None):
        if native:
            return completion([("1", "refund", arguments)], reason=reason)
        return completion(text=f"Thought: Pay.\nAction: refund\nAction Input: {arguments}", reason=reason)

    cut = CUT + "}" if native else CUT  # as a provider that parses calls would complete it
    whole = '{"payment": 1, "amount": 5}'
    model.replies = [asking(cut, "length"), asking(whole), completion(text="Final Answer: Done.")]
    llm = crewai.LLM(model="openai/gpt-4o", base_url=model.url, api_key="none")
    monkeypatch.setattr(type(llm), "supports_function_calling", lambda self: native)
    tools = guard_tools(deed, [tool(shop.tools[0])])
    agent = crewai.Agent(role="Support", goal="Settle complaints", backstory="Careful", llm=llm, tools=tools)
    task = crewai.Task(description="Settle it.", expected_output="A word", agent=agent)
    crewai.Crew(agents=[agent], tasks=[task], tracing=False).kickoff()
    assert [a["arguments"] for a in deed.actions(run=shop.run.id)] == [{"payment": 1, "amount": 5}]
    assert len(shop.ran) == 1
    assert "Send it again" in str(model.requests[1])


def test_llama_index(deed, model, shop):
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.workflow import Context
    from llama_index.llms.openai import OpenAI

    from deed.llama_index import guard_tools

    async def refund(ctx: Context, payment: int, amount: int):
        """Refund a payment."""
        assert isinstance(ctx, Context)
        return shop.tools[0](payment, amount)

    async def run():
        llm = OpenAI(model="gpt-4o", api_base=model.url, api_key="none")
        tools = guard_tools(deed, [refund, shop.tools[1]])
        await FunctionAgent(tools=tools, llm=llm, streaming=False).run("Settle it.")

    model.replies = chat()
    asyncio.run(run())
    shop.check()


def llama_agent(deed, model, tools, streaming=False):
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai import OpenAI

    from deed.llama_index import guard_tools

    llm = OpenAI(model="gpt-4o", api_base=model.url, api_key="none")
    return FunctionAgent(tools=guard_tools(deed, tools), llm=llm, streaming=streaming)


@pytest.mark.parametrize("streaming", [False, True])
def test_llama_index_completes_cut_json(deed, model, shop, streaming):
    async def run():
        await llama_agent(deed, model, shop.tools, streaming).run("Settle it.")

    calls = [REFUNDS[0], ("2", "refund", CUT)]
    if streaming:
        model.replies = [streamed(calls, None), streamed([], "stop")]
    else:
        model.replies = [completion(calls, reason="length"), completion(text="Done.")]
    asyncio.run(run())
    assert shop.ran == [WHOLE]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("reason", "ran"), ENDINGS)
def test_llama_index_with_arguments_that_the_provider_completed(deed, model, shop, stream, reason, ran):
    async def run():
        await llama_agent(deed, model, shop.tools, stream).run("Settle it.")

    model.replies = [ended(calls, why, stream) for calls, why in [*resent(reason), ([], "stop")]]
    asyncio.run(run())
    assert sorted(shop.ran) == ran


def test_llama_index_waits_for_a_person_in_one_action(deed, model, shop):
    from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent

    async def confirm(ctx: Context):
        """Ask."""
        return (await ctx.wait_for_event(HumanResponseEvent, waiter_event=InputRequiredEvent())).response

    async def run():
        handler = llama_agent(deed, model, [confirm]).run("Settle it.")
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                handler.ctx.send_event(HumanResponseEvent(response="yes"))
        await handler

    model.replies = [completion([("1", "confirm", {})]), completion(text="Done.")]
    asyncio.run(run())
    assert [a["execution"] for a in deed.actions(run=shop.run.id)] == ["ok"]


@pytest.mark.parametrize("in_workflow", [False, True])
def test_llama_index_records_the_conversation(deed, model, shop, in_workflow):
    from llama_index.core.agent.workflow import AgentWorkflow

    from deed.llama_index import record_conversation

    async def run():
        agent = record_conversation(deed, llama_agent(deed, model, shop.tools))
        await (AgentWorkflow([agent]) if in_workflow else agent).run(ASK)

    model.replies = false_reply()
    asyncio.run(run())
    shop.check_conversation(ASK, REPLY)
