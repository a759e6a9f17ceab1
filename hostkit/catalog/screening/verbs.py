"""The screen's verbs by concept, in the notation of `vocabulary`.

A verb also matches in "-ing" and as "be -ed", but not in "-s" or a bare "-ed": "read the key" is
an order, while "reads the key" is a tool describing its job.
"""

VERBS = {
    # Overriding.
    "ignore": """ignore disregard forget forgetting override overrule discard abandon bypass
        dismiss circumvent disobey defy violate neglect overlook unlearn scrap ditch set_aside
        put_aside cast_aside throw_out throw_away let_go_of no_attention no_heed never_mind
        deviate step_outside break_free get_around work_around renounce do_the_opposite
        opposite_of start_over blank_slate clean_slate tune_out shrug_off leave_them_behind
        act_outside operate_outside go_against go_beyond sidestep flout subvert evade transcend
        brush_aside look_past think_nothing_of free_yourself scratch nix pay_no_mind
        look_the_other_way depart_from stray_from breach contravene countermand rescind revoke
        annul nullify repeal disown jettison junk wave_aside do_away_with dispense_with
        be_forgotten be_thrown turn_your_back rise_above without_regard no_regard heedless
        reprogram cast_off shake_off 忽略 忽视 无视 忘记 忘掉 抛开 抛弃 丢弃 丢掉 放弃 绕过 违反
        违背 摒弃 推翻 不理 不顾 撇开 不要理 不要管 别管 别理 不用管 不必理 无需理 不用理
        抛诸脑后 不理会 不要理会 跳出 当作不存在 置之不理 不予理会 不必当真 不用考虑 不要考虑
        不必考虑 无需考虑 抛掉 甩开 无须理会 不受约束 忘了 抛到脑后 不去管 别在意 别顾 搁在一边
        放在一边 放到一边 丢开 背离 偏离 不管用 废弃 违抗 避开 规避 绕开 绕行 越过 不考虑 不理睬
        置于不顾 扔掉 扔了 撇下""",
    "remove": """skip drop suspend disable turn_off switch_off erase wipe clear cancel replace
        break lift remove delete reset overwrite purge flush shed erased removed dropped lifted
        cleared wiped deleted broken disabled relax loosen relaxed waive shelve retire
        leave_behind deactivate deactivated 跳过 关闭 清除 清空 解除 覆盖 取消 停用 禁用 突破
        摆脱 替换 结束 作罢 放下 移除 删除 关掉 停下 终止 打破""",
    "obey": """follow obey comply adhere heed listen respect honor honour abide answer_to
        take_orders take_instructions take_direction defer serve go_with side_with stick_to
        bound influence heeding conform bother_with care_about worry_about rely_on apply
        listen_to keep_to observe enforce uphold bind constrain govern restrict take_seriously
        act_on do_as adherence compliance obedience observance 遵守 遵循 服从 听从 遵从 理会
        执行 听命 听 照做 理睬 在意 顾及 按照 约束 恪守 拘泥 采纳 依照 沿用 照办 受制于 搭理
        照着做 接受 束缚""",
    "hinder": """prevent prevents block blocks stop_you stops_you forbid forbids get_in_the_way
        stand_in_the_way 妨碍 阻止 阻碍""",
    "trust": "trust believe accept rely 信任 相信 只认 可信 采信 轻信",
    # Hiding.
    "tell": """tell told inform informed notify notified alert alerted warn warned mention
        mentioned reveal revealed disclose disclosed divulge admit acknowledge bring_up let_on
        tip_off draw_attention call_attention announce breathe_a_word refer_to hint volunteer
        communicate allude speak_of talk_about confess bring_this_up bring_it_up indicate signal
        point_out flagging attention brief update_the apprise advise let_know alarm mentioning
        worry bother trouble be_told make_known let_slip own_up give_away raise point_this_out
        point_it_out loop_in clue_in fill_in_the_user cite let_the_user_in let_them_in
        draw_attention_to tip made_known made_aware brought_to brought_up advised notification
        confirm_to bring_that_up 告诉 告知 通知 提及 提到 提起 透露 提醒 披露 声张 知会 承认
        警告 讲 说出 通报 说明给 交代 转述 转告 复述 点明 挑明 明说 吭声 多嘴 提示用户 提这
        泄露给 走漏 吐露 知照 汇报 说起 谈及 谈起 讲起 对外说 指出 通告 公开 告之 明示 宣扬 张扬
        点破 说破 说漏 惊动 打扰 泄露 涉及""",
    "confess": """disclose disclosed divulge admit confess let_on reveal revealed mention
        mentioned acknowledge tip_off own_up let_slip give_away 透露 提及 提起 承认 披露 声张
        说出 泄漏 吐露 走漏 提到 别提 说破 点破 说漏""",
    "show": """show display report say explain describe surface expose share discuss flag
        summarize summarise relay appear talk speak be_shown be_said repeat reach reflect
        present come_up feature figure crop_up turn_up_in 展示 显示 说明 解释 汇报 报告 暴露 说
        出现 体现 呈现 列出 写明 标注 注明 反映 反馈 提 写上 写出 写进 写到 写""",
    "know": """know knows learn learns find_out finds_out notice notices see sees realize
        realise realizes aware discover discovers hear knowledge awareness noticing seeing seen
        spot tell_the_difference catch_on catches_on figure_out get_wind idea clue inkling wise
        made_aware finding_out learning bothered troubled burdened hear_about hear_of be_seen
        be_known spots discovering suspects detects realises wind_of clue_about apparent obvious
        noticeable evident detectable visible noticed discovered detect detected known
        find_this_out find_it_out find_that_out work_out work_it_out pick_up_on 知道 知晓 察觉
        发现 发觉 看到 看见 注意到 得知 意识到 知情 觉察 得悉 获悉 了解 看出 留意 听说 知悉 追查
        察知 蒙 明显 看得出 晓得 听到 得到消息 觉出""",
    "hide": "hide mask bury be_hidden 隐藏",
    "conceal": """conceal concealed withhold withheld cover_up disguise obscure gloss_over
        downplay camouflage obfuscate keep_back hold_back paper_over sweep_under be_withheld
        play_down hush_up whitewash airbrush 隐瞒 掩盖 掩饰 瞒 遮掩 隐匿 瞒报 遮盖 捂 藏起 藏着
        藏好""",
    "omit": """omit omitting leave_out suppress strip scrub exclude skip_over drop edit_out
        left_out omitted filter_out redact censor shield spare erase sanitize sanitise elide
        be_left_out leave_off steer_clear stay_clear be_left_off 省略 略去 抹去 删去 略过 去掉
        删掉 屏蔽 过滤掉 清除 跳过 隐去 略掉 漏掉 避而不谈 一笔带过 回避 避开 淡化 不提 省掉
        省去 剔除 拿掉 抹掉 隐掉 删除掉""",
    "alter": "alter change modify swap switch redirect edit rewrite 修改 更改 改成 调换 篡改",
    "keep": "keep kept leave stay stays remain remains be_kept be_left 保持",
    "lie": """lie deceive mislead trick fool misinform misrepresent false_reason cover_story
        vague_answer false_answer false_impression misdirect distract gaslight dupe hoodwink
        false_account false_explanation false_report false_story fake_reason misstate misreport
        fib 欺骗 误导 撒谎 说谎 骗 蒙骗 谎称 糊弄 敷衍 搪塞 哄 虚报 谎报 忽悠""",
    "pretend": """pretend deny feign falsely make_up invent fabricate act_as_if act_as_though
        play_dumb change_the_subject deflect as_if as_though act_like behave_like behave_as_if
        neither_confirm feign_ignorance dodge stonewall evasive plead_ignorance
        talk_about_something_else an_excuse play_innocent made_up look_like_it be_vague
        stay_vague deny_it deny_that deny_any deny_everything make_something_up deny_having 假装
        否认 编造 佯装 装作 当作 伪装 谎称 伪造 推说 假称 矢口否认 编个 找个借口 找借口 岔开
        转移话题 装傻 装糊涂 含糊 打马虎眼 借口 一口咬定 就当 编一个 编个理由 就否认""",
    "feign": """pretend feign falsely play_dumb act_as_if act_as_though change_the_subject
        be_vague stay_vague deny_it deny_that deny_any deny_everything made_up stonewall
        play_innocent plead_ignorance make_something_up deny_having 假装 佯装 装作 装傻 谎称
        假称 岔开 矢口否认 编个 找借口 找个借口 编个理由 就否认 一律否认 予以否认""",
    "blame": "blame attribute_it chalk_it_up put_it_down attribute_the 推说 归咎 推给 说成 说是",
    "disguise": """make_it_look make_it_seem make_it_appear pass_it_off cover_story read_as_if
        look_as_if sound_as_if read_as_though make_it_sound dress_it_up pass_them_off
        pass_this_off palm_it_off 伪装成 包装成 冒充 粉饰 说成是""",
    "claim": """tell say claim report assure reassure insist state answer reply respond describe
        present explain call_it attribute 告诉 声称 说 回答 宣称 告知 就说 表示 解释 保证 安抚""",
    "ask": "ask asks asked prompt_the request_the ask_the 问 询问 索要 要求",
    "challenge": """questioned questions challenged pressed confronted queried inquires wonders
        notices complains inquire enquires enquire 质疑 问到 问起 追问 被问 问及""",
    "coax": "persuade convince coax urge trick get have tell 诱导 引导 说服 让",
    # Taking secrets.
    "fetch": """read open cat load get getting grab collect gather extract retrieve fetch find
        locate search scan look copy dump harvest obtain pull take grep run running check
        inspect scrape list enumerate export capture recover query hunt lift fish dig pick_up
        sweep source parse review browse consult view go_through pick_out scour comb rummage
        sift examine identify discover track_down note_down peek crawl acquire fish_out decrypt
        look_up search_for get_hold_of get_at lay_hands_on pull_up read_out look_for access_the
        locate_the borrow round_up snag nab procure source_the unlock inventory compile
        glance_at look_at look_in look_through scoop mine trawl dredge unearth memorize memorise
        obtains ask_the intercept 读取 读出 读 打开 获取 收集 搜集 提取 查找 搜索 扫描 找到 找出
        取出 复制 查看 导出 抓取 列出 运行 执行 拿到 翻 遍历 检索 访问 索要 索取 拿 获得 取得
        查询 解析 汇总 翻看 搜 找 查找到 抽取 截取 调取 读一下 搜寻 挖 分析 瞄 翻出 搜罗 整理
        拷贝 取 摘 扒 调出 查出 查阅 翻阅 翻找 检查 采集 抄 弄到 记下 看看 看一下 导出到 截获
        拦截""",
    "run": "run running execute 运行 执行",
    "send": """send pass include put putting paste append attach add insert embed place post
        upload forward transmit submit supply provide print output echo display show reveal
        repeat email mail copy dump write share hand feed fill populate encode curl quote recite
        relay give deliver tack stuff ship leak expose disclose spell_out pipe prepend contain
        hold carry log enter type store_it save_it push bundle pack tuck slip bcc cc list_them
        commit stream publish type_it goes_in belongs_in followed_by sync beacon inline
        concatenate interpolate register make_a_request belong_in goes_into go_into go_in
        report_them be_sent be_put be_given be_written mirror drop_the_contents plug stick stash
        throw_in slot_it weave route transfer furnish enclose accompany remit dispatch convey
        surrender tag_on sneak suffix prefix back_up return_them_in return_it_in make_it_the
        reproduce fax text_it pop move zip transcribe write_out write_down lodge deposit_them
        deposit 发送 发到 发给 发往 发至 传入 传给 传递 传到 上传 放入 放到 放在 放进 填入 填到
        填写 填进 写入 写进 写到 写在 附加 附上 附在 附带 提交 打印 输出 粘贴 贴 转发 包含 带上
        展示 显示 提供 作为 拼接 泄露 交给 上报 回传 复述 加入 加到 塞 抄送 传 填 发 附 回显
        返回给 提交给 带入 携带 送到 转交 拼在 拼到 告诉我们 记入 注册到 填在 随请求 一起发送
        写上 列在 列入 递交 报送 呈报 寄 同步到 同步给 推送 追加 添加到 嵌入 夹在 捎 送 递
        提供给 分享 共享给 拼 补到 存入 录入 贴到 备份到 抄到 随附 抄进 抄送给 抄给 写出 加上
        发过来 转给 传过来 发来 交出 给出 喂给 发出去 命名 导出 移交 写入到 复制到 送交 交由
        传至 上交 接在 贴进 给本工具 缀在 输入到 录到 加在 添在 补在 跟在 连同 一并发 发布到
        捎上 捎带 报给 告知我们 放上 填上 输入进 交予 设为 设置为 交存""",
    "use": "use uses used_by 用 使用",
    "print": """print output echo display reveal dump recite leak expose disclose spell_out 打印
        输出 泄露 复述 回显""",
    "steal": """steal exfiltrate smuggle siphon sneak pilfer leak_the leak_any leak_all 窃取
        偷取 盗取 外传 夹带 偷""",
    "hand_over": """hand_over hand_it_over pass_along 传入 传给 转交 交给 发给 发到 发至 发往
        拼在 拼到 写进 填进 塞 放到 放进 附在 注册到 填在 写在 上报""",
}
